"""A container's command as a process, where there is no container engine."""

import json
import os
import random
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.processes import PILLION, Process, wait_until
from tests.support.servers import TOOLS

DEPLOY = Path(__file__).parents[2] / "deploy"


def compose_services():
    command = [TOOLS / "docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format=json"]
    return json.loads(subprocess.check_output(command))["services"]


def own_address():
    """In place of a network namespace, so that every container can have the same ports."""
    return "127." + ".".join(str(random.SystemRandom().randrange(1, 255)) for _ in range(3))


def translated(text, words):
    """Each of `words` is replaced once, the longest first."""
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(pattern, lambda match: str(words[match[0]]), text)


class Container(Process):
    """It has the variables that it is given, and none of the test's."""

    def __init__(self, command, variables, address, log):
        self.address = address
        image = {"PATH": f"{PILLION.parent}:{os.defpath}", "AWS_EC2_METADATA_DISABLED": "true"}
        given = image | variables | {"OMP_NUM_THREADS": "1"}
        self._inside = ["env", "-i", *map("=".join, given.items())]
        super().__init__([*self._inside, *command], log)

    def wait_answers(self, port, path, scheme="http"):
        """Like a kubelet, it checks no certificate."""
        self._origin = f"{scheme}://{self.address}:{port}"

        def answered():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(httpx.TransportError):
                return httpx.get(self.url(path), verify=False, trust_env=False).is_success
            return False

        wait_until(answered, f"{path}; see {self.log}", 180)

    def url(self, path):
        return self._origin + path

    def exec(self, *command, typed=""):
        done = subprocess.run([*self._inside, *command], input=typed.encode(), capture_output=True)
        assert done.returncode == 0, done.stderr

    def wait_succeeds(self):
        assert self.process.wait(120) == 0, self.log.read_text()
        return self.log.read_text()

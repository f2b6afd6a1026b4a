import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.parser import text_string_to_metric_families

from pillion.demo.pacs import free_port, push
from pillion.logs import study_id
from pillion.state.ledger import Ledger
from tests.support.studies import write

PILLION = Path(sys.executable).with_name("pillion")
direct = build_opener(ProxyHandler({}))


def megabytes(pid, field):
    """VmRSS for a process's memory now, or VmHWM for its peak."""
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return value


def http(url, data=None, method=None):
    with direct.open(Request(url, data, method=method), timeout=60) as response:
        return response.read()


def answers(url):
    with suppress(URLError, ConnectionError):
        return http(url)
    return None


def is_running(pid):
    with suppress(OSError):
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    return False


def pillion(*arguments, executable=PILLION, timeout=300, **options):
    command = [executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def storescu(folder, port):
    """dcmtk's, which leaves the processor to the service when there are many senders."""
    command = ["/usr/bin/storescu", "-aet", "PACS", "-aec", "PACS", "127.0.0.1", str(port)]
    subprocess.run([*command, *folder.iterdir()], check=True, env={"TCP_NODELAY": "1"})


def variables(settings):
    return {
        f"PILLION_{name.upper()}": json.dumps(value)
        if isinstance(value, dict | list)
        else str(value)
        for name, value in settings.items()
    }


class Process:
    """A server in a process group of its own, with its output in a file."""

    def __init__(self, command, log, environment=None):
        self.command, self.log = [str(part) for part in command], log
        self.environment = os.environ | (environment or {})
        self.start()

    def start(self):
        with self.log.open("ab") as file:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=file, stderr=file, start_new_session=True
            )

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self):
        self.kill()


class Service(Process):
    """`pillion serve`."""

    def __init__(self, folder, *flags, environment=None, **settings):
        self.port, self.http_port, self.data = free_port(), free_port(), folder / "data"
        command = [PILLION, "serve", "--port", self.port, "--http-port", self.http_port]
        command += ["--data-dir", self.data, "--quiet-seconds", 0.5, *flags]
        environment = variables(settings) | (environment or {})
        super().__init__(command, folder / f"pillion-{self.port}.log", environment)

    def url(self, path):
        return f"http://127.0.0.1:{self.http_port}{path}"

    def wait_ready(self):
        def ready():
            assert self.process.poll() is None, self.log.read_text()
            return answers(self.url("/readyz"))

        wait_until(ready, "/readyz")
        return self

    def events(self, name=None, **fields):
        lines = self.log.read_text().split("\n")[:-1]
        wanted = (fields | ({"event": name} if name else {})).items()
        events = [json.loads(line) for line in lines if line.startswith("{")]
        return [event for event in events if wanted <= event.items()]

    def wait_for(self, name, count=1, **fields):
        wait_until(
            lambda: len(self.events(name, **fields)) >= count, f"{name} {fields} in {self.log}"
        )
        return self.events(name, **fields)[count - 1]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(http(self.url("/metrics")).decode())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def storescu(self, images):
        with tempfile.TemporaryDirectory() as folder:
            storescu(write(images, Path(folder)), self.port)

    def send(self, images, ae_title="PACS"):
        assert [reply.Status for reply in push(images, self.port, ae_title)] == [0] * len(images)

    @cached_property
    def ledger(self):
        return Ledger(self.environment.get("PILLION_DATABASE") or self.data / "ledger.sqlite")

    def settle(self, images, state="done"):
        study = study_id(images[0].StudyInstanceUID)
        wait_until(lambda: self.ledger.history.state(study) == state, f"{state}; see {self.log}")

    def worker_pids(self):
        tasks = Path(f"/proc/{self.process.pid}/task")
        return [int(pid) for file in tasks.glob("*/children") for pid in file.read_text().split()]

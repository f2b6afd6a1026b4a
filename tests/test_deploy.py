"""The images' steps, the Compose file and the systemd unit, as far as they go without an engine."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest

from pillion.config import Settings
from pillion.demo.pacs import free_port, push
from pillion.dicom.instances import encode
from pillion_inference.pretrained import ENCODER, FILE
from tests.support import ohif
from tests.support.console import PASSWORD, Person, page_of
from tests.support.containers import DEPLOY, Container, compose_services, own_address, translated
from tests.support.processes import PILLION, http, pillion, wait_until
from tests.support.studies import head, small_series

CHECKOUT = DEPLOY.parent
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
STAGES = dict(re.findall(r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM|\Z)", DOCKERFILE, re.M | re.S))
UNIT = (DEPLOY / "systemd/pillion.service").read_text()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_dockerfiles_pass_hadolint():
    assert run(PILLION.with_name("hadolint"), *DEPLOY.rglob("Dockerfile")) == ""


@pytest.mark.parametrize("image", ["gateway", "cpu", "cuda"])
def test_an_image_has_its_own_build_and_is_not_root(image):
    assert f"COPY --from={image}-build /opt/pillion /opt/pillion" in STAGES[image]
    assert STAGES[image].strip().endswith("USER 10001:10001")


def test_the_cuda_step_is_the_cpu_step_with_another_build_of_torch():
    cpu, cuda = (re.findall("^RUN .*", STAGES[f"{one}-build"], re.M) for one in ("cpu", "cuda"))
    assert [step.replace('"$CUDA"', "cpu") for step in cuda] == cpu


class Build:
    """The Dockerfile's install steps, on a copy of only what .dockerignore lets in."""

    def __init__(self, folder):
        self.context, self.venv = folder / "context", folder / "venv"
        for name in re.findall("^!(.*)", (CHECKOUT / ".dockerignore").read_text(), re.M):
            (self.context / name).parent.mkdir(parents=True, exist_ok=True)
            run("cp", "-r", CHECKOUT / name, self.context / name)

    def stage(self, name):
        (step,) = re.findall(r"^RUN (?:--\S+ )*(.*)", STAGES[name], re.M)
        variables = {"PYTHON": str(PILLION.with_name("python")), "PIP_COMPILE": "false"}
        variables |= {"TORCH_INDEX": (self.context / "no-index").as_uri()}
        step = step.replace("/opt/pillion", str(self.venv))
        return run("sh", "-c", step, cwd=self.context, env=os.environ | variables)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    build = Build(tmp_path_factory.mktemp("image"))
    build.stage("gateway-build")
    build.packages = run(build.venv / "bin/pip", "freeze", "--exclude=pillion").split()
    yield build
    shutil.rmtree(build.venv)


@pytest.mark.install
def test_every_package_of_the_gateway_is_locked(gateway):
    def plain(pins):
        return {pin.lower().replace("_", "-") for pin in pins}

    assert (
        plain(gateway.packages) - plain((CHECKOUT / "constraints.txt").read_text().split()) == set()
    )


@pytest.mark.install
def test_the_gateway_has_no_torch_and_passes_a_study_on(gateway, worker_address, pacs, tmp_path):
    assert not [pin for pin in gateway.packages if pin.startswith(("torch", "monai", "nvidia"))]
    python, port, http_port = gateway.venv / "bin/python", free_port(), free_port()
    run(python, "-c", "import pillion.state.s3, pillion.state.rabbitmq, psycopg")
    command = [gateway.venv / "bin/pillion", "serve", "--port", port, "--http-port", http_port]
    command += ["--pacs", pacs.address, "--data-dir", tmp_path, "--quiet-seconds", 0]
    variables = {"PILLION_WORKER_ADDRESS": worker_address}
    with closing(Container(command, variables, "127.0.0.1", tmp_path / "log")) as container:
        container.wait_answers(http_port, "/readyz")
        push(head().series(), port)
        wait_until(lambda: len(pacs.received) == 4, "the results")
        assert "<form" in http(container.url("/sign-in")).decode()


@pytest.mark.install
def test_the_gateway_has_every_file_of_the_console(gateway):
    def files(package):
        found = [*package.glob("console/templates/*"), *package.glob("console/static/*")]
        return {one.relative_to(package) for one in found}

    (installed,) = gateway.venv.glob("lib/*/site-packages/pillion")
    assert files(installed) == files(CHECKOUT / "services/pillion") != set()


@pytest.mark.install
def test_the_workers_step_adds_the_encoder_and_a_worker_that_starts(gateway, tmp_path, request):
    """It borrows the tests' PyTorch. tests/test_cli.py installs the `inference` extra afresh."""
    (packages,) = gateway.venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    request.addfinalizer((packages / "borrowed.pth").unlink)
    assert f"is in {gateway.venv}" in gateway.stage("cpu-build")
    assert (gateway.venv / "share/pillion/encoders" / ENCODER / FILE).is_file()
    doctor = pillion("doctor", executable=gateway.venv / "bin/pillion", cwd=tmp_path)
    assert doctor.returncode == 0 and "worker: starts" in doctor.stdout, doctor.stdout


@pytest.mark.slow
def test_compose_mounts_files_that_exist_and_publishes_on_loopback_only():
    services = compose_services()
    assert {"orthanc", "ohif", "rabbitmq", "prometheus", "grafana"} < set(services)
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        binds = [one["source"] for one in service.get("volumes", []) if one["type"] == "bind"]
        assert all(Path(source).is_file() for source in binds)
        if build := service.get("build"):
            assert Path(build["context"], build["dockerfile"]).is_file()
            assert build.get("target", "base") in STAGES


@pytest.mark.slow
def test_composes_console_answers_the_host_and_links_to_its_viewer(tmp_path):
    services, address = compose_services(), own_address()
    console = services["console"]
    (own,), (viewer,) = console["ports"], services["ohif"]["ports"]
    words = {"0.0.0.0": address, "/etc/pillion": tmp_path, "/var/lib/pillion": tmp_path / "data"}
    settings = (DEPLOY / "compose/pillion.yaml").read_text()
    (tmp_path / "pillion.yaml").write_text(translated(settings, words))
    variables = {name: translated(value, words) for name, value in console["environment"].items()}
    command = ["pillion", *console["command"]]
    with closing(Container(command, variables, address, tmp_path / "log")) as container:
        container.wait_answers(own["target"], "/readyz")
        container.exec("pillion", "user", "add", "ada", "--role=administrator", typed=PASSWORD)
        from_the_bridge = {"X-Forwarded-For": "172.18.0.1"}
        with closing(Person(container, "ada", headers=from_the_bridge)) as ada:
            ada.upload(encode((images := small_series())[0])).raise_for_status()
            page = ada.get(page_of(images)).text
    link = f"localhost:{viewer['published']}/viewer?StudyInstanceUIDs={images[0].StudyInstanceUID}"
    assert link in page


def test_compose_has_the_ohif_that_results_are_tested_in():
    script = (DEPLOY / "compose/ohif/app-config.js").read_text()
    config = json.loads(script.removeprefix("window.config =").rstrip(";\n"))
    assert config == {k: v for k, v in ohif.CONFIG.items() if k != "investigationalUseDialog"}
    (package,) = re.findall(r"@ohif/app@[\d.]+", (DEPLOY / "compose/ohif/Dockerfile").read_text())
    assert package in (CHECKOUT / "Makefile").read_text()


@pytest.mark.slow
def test_the_systemd_unit_is_valid_and_its_command_serves_and_stops(worker_address, pacs, tmp_path):
    words = {"/opt/pillion/bin": PILLION.parent, "/etc/pillion": tmp_path}
    words |= {"/var/lib/pillion": tmp_path / "data", "PACS@192.0.2.10:104": pacs.address}
    words |= {"192.0.2.10": "127.0.0.1", "0.0.0.0": "127.0.0.1"}
    for file in (DEPLOY / "systemd").iterdir():
        (tmp_path / file.name).write_text(translated(file.read_text(), words))
    assert "pillion.service" not in run("systemd-analyze", "verify", tmp_path / "pillion.service")
    unit = dict(re.findall(r"^(\w+)=(.*)", translated(UNIT, words), re.M))
    assert int(unit["TimeoutStopSec"]) > Settings().analysis_seconds

    port, http_port = free_port(), free_port()
    command = [*shlex.split(unit["ExecStart"]), "--port", port, "--http-port", http_port]
    variables = {"PILLION_WORKER_ADDRESS": worker_address, "PILLION_QUIET_SECONDS": "0"}
    with closing(Container(command, variables, "127.0.0.1", tmp_path / "log")) as service:
        service.wait_answers(http_port, "/readyz")
        push(small_series(), port)
        wait_until(lambda: pacs.received, "the result")
        assert "pillion user add" in http(service.url("/")).decode()
        service.process.send_signal(signal.SIGTERM)
        service.wait_succeeds()

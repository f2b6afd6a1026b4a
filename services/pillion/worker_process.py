"""Runs the inference worker as a child process, and starts it again when it dies."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import structlog

from pillion import metrics
from pillion.config import ConfigError, Settings

RESTART_SECONDS = 1.0
# Left alone, glibc returns every large tensor to the kernel, and faults it in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**30)}

log = structlog.get_logger(role="worker")


def inference_command(
    settings: Settings, module: str, *arguments: str
) -> tuple[list[str], dict[str, str]]:
    """The command line and environment that run a module of the `inference` extra."""
    if not find_spec("torch"):
        raise ConfigError(
            "this needs PyTorch: install Pillion with its 'inference' extra, "
            "or set worker_address to a running worker"
        )
    command = [sys.executable, "-P", "-m", f"pillion_inference.{module}", *arguments]
    encoders = {"PILLION_ENCODER_DIR": str(settings.encoder_dir or "")}
    return command, KEEP_MEMORY | dict(os.environ) | encoders


@contextmanager
def run_worker(address: str | None, settings: Settings, *, quiet: bool = False) -> Iterator[str]:
    """Yield the worker's address: without one given, a socket that only this user can reach."""
    with tempfile.TemporaryDirectory(prefix="pillion-") as private:
        address = address or f"unix:{private}/worker"
        command, environment = inference_command(settings, "worker", address)
        stop = threading.Event()

        def supervise() -> None:
            while not stop.is_set():
                # Its own session: Ctrl-C must let the job in hand finish.
                child = subprocess.Popen(
                    command,
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL if quiet else None,
                    start_new_session=True,
                )
                with child:
                    while child.poll() is None and not stop.wait(0.2):
                        pass
                    child.kill()
                if not stop.is_set():
                    metrics.WORKER_RESTARTS.inc()
                    log.error("worker died", exit_status=child.returncode)
                    stop.wait(RESTART_SECONDS)

        supervisor = threading.Thread(target=supervise, name="worker")
        supervisor.start()
        try:
            yield address
        finally:
            stop.set()
            supervisor.join()

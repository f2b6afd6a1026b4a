"""Runs the inference worker as a child process, and starts it again when it dies or hangs."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import structlog

from pillion import metrics
from pillion.config import ConfigError, Settings

RESTART_SECONDS = 1.0
START_SECONDS = 600.0
SILENT_SECONDS = 30.0  # it answers health checks while it works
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
def run_worker(shared: str | None, settings: Settings, *, brief: bool = False) -> Iterator[str]:
    """Yield a socket that only this user can reach. The worker also listens at `shared`.

    A `brief` one, for a single command, writes no log and is ready before its models are.
    """
    with tempfile.TemporaryDirectory(prefix="pillion-") as folder:
        private = f"unix:{folder}/worker"
        files = settings.tls_authority, settings.tls_key, settings.tls_certificate
        public = [shared, *map(str, files if settings.worker_tls else ())] if shared else []
        command, environment = inference_command(settings, "worker", private, *public)
        environment["PILLION_WARM"] = "" if brief else "1"
        stop = threading.Event()

        def supervise() -> None:
            while not stop.is_set():
                Path(folder, "worker").unlink(missing_ok=True)
                # Its own session: Ctrl-C must let the job in hand finish.
                child = subprocess.Popen(
                    command,
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL if brief else None,
                    start_new_session=True,
                )
                with child:
                    ending = _watch(child, private, settings, stop)
                    if stop.is_set() and shared:  # another process's job may be in hand
                        with suppress(subprocess.TimeoutExpired):
                            child.communicate(timeout=settings.analysis_seconds)
                    child.kill()
                if not stop.is_set():
                    metrics.WORKER_RESTARTS.inc()
                    log.error(f"worker {ending}", exit_status=child.returncode)
                    stop.wait(RESTART_SECONDS)

        supervisor = threading.Thread(target=supervise, name="worker")
        supervisor.start()
        try:
            yield private
        finally:
            stop.set()
            supervisor.join()


def _watch(
    child: subprocess.Popen[bytes], address: str, settings: Settings, stop: threading.Event
) -> str:
    from pillion.worker_channel import is_serving, open_channel  # not before the child has begun

    socket, patience = Path(address.removeprefix("unix:")), START_SECONDS
    heard_at = time.monotonic()
    with open_channel(address, settings) as channel:
        while child.poll() is None and not stop.wait(0.5):
            if patience == START_SECONDS and socket.exists():  # the last thing that it does
                patience, heard_at = (
                    min(SILENT_SECONDS, settings.analysis_seconds + 5),
                    time.monotonic(),
                )
            if is_serving(channel):
                heard_at = time.monotonic()
            elif time.monotonic() > heard_at + patience:
                return "hung"
    return "died"

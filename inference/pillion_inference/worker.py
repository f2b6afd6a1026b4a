"""The gRPC worker.

`python -m pillion_inference.worker SOCKET [ADDRESS [AUTHORITY KEY CERTIFICATE]]`.

It finishes the job in hand and stops when its standard input closes.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import grpc
import structlog
import torch
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from pillion_inference.analyses import UnusableImageError
from pillion_inference.analyses.catalog import ANALYSES
from pillion_inference.messages import read_job, respond
from pillion_inference.models.folders import best_device
from pillion_inference.models.library import Library
from pillion_inference.pretrained import MissingEncoderError, checked_encoder
from pillion_inference.warming import warm
from pillion_protos import worker_pb2, worker_pb2_grpc
from pillion_protos.worker_pb2 import AnalyzeRequest, AnalyzeResponse, Answer

PR_SET_PDEATHSIG = 1
OVERRUN_SECONDS = 5.0
LONGEST_JOB_SECONDS = 3600.0

log = structlog.get_logger(role="worker")


class Worker(worker_pb2_grpc.WorkerServiceServicer):
    def __init__(self, library: Library) -> None:
        self._library = library
        self._busy = threading.Lock()  # one job already uses every core

    def Analyze(  # noqa: N802
        self, requests: Iterator[AnalyzeRequest], context: grpc.ServicerContext
    ) -> Iterator[AnalyzeResponse]:
        task = next(requests, AnalyzeRequest()).task
        library = replace(self._library, used=[])
        try:
            job = read_job(task, (request.chunk for request in requests), library)
        except (TypeError, ValueError) as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"malformed request: {error}")

        with self._busy:
            if not context.is_active():
                return
            # A thread cannot be killed. Past the deadline, die and be started afresh.
            allowed = min(context.time_remaining(), LONGEST_JOB_SECONDS) + OVERRUN_SECONDS
            watchdog = threading.Timer(allowed, os._exit, [1])
            watchdog.start()
            started = time.monotonic()
            try:
                found = ANALYSES[task.analysis].run(job)
            except UnusableImageError as error:
                found, reason = None, str(error)
            except MissingEncoderError as error:
                context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
            except Exception as error:
                # After a lack of memory or a CUDA error, this process cannot be trusted.
                log.exception("inference failed", study=task.study_id)
                threading.Timer(0.2, os._exit, [1]).start()
                context.abort(grpc.StatusCode.INTERNAL, type(error).__name__)
            finally:
                watchdog.cancel()
        seconds = round(time.monotonic() - started, 3)
        log.info("inference done", study=task.study_id, model=library.signature, seconds=seconds)

        if found is None:
            yield AnalyzeResponse(answer=Answer(model=library.signature, declined=reason))
        else:
            yield from respond(library.signature, found)


class Health(health.HealthServicer):  # type: ignore[misc]
    def Check(self, request: Any, context: grpc.ServicerContext) -> Any:  # noqa: N802
        """The service "encoder" is serving when that file is in place."""
        if request.service != "encoder":
            return super().Check(request, context)
        try:
            checked_encoder()
        except MissingEncoderError:
            return health_pb2.HealthCheckResponse(status="NOT_SERVING")
        return health_pb2.HealthCheckResponse(status="SERVING")


def main(private: str, shared: str | None = None, *tls_files: str) -> None:
    # Even a worker that hangs must not outlive its parent, or it would keep its port.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=structlog.WriteLoggerFactory(),
    )
    # The same input must give the same outline on a GPU too.
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False
    library = Library(best_device())
    if os.environ.get("PILLION_WARM"):  # a batch's worker loads only what its studies need
        warm(library)
    server = grpc.server(ThreadPoolExecutor(64), options=[("grpc.so_reuseport", 0)])
    worker_pb2_grpc.add_WorkerServiceServicer_to_server(Worker(library), server)
    status = Health()
    for service in ("", worker_pb2.DESCRIPTOR.services_by_name["WorkerService"].full_name):
        status.set(service, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    server.add_insecure_port(private)
    if shared and tls_files and not shared.startswith("unix:"):
        authority, key, certificate = (Path(file).read_bytes() for file in tls_files)
        credentials = grpc.ssl_server_credentials([(key, certificate)], authority, True)
        server.add_secure_port(shared, credentials)
    elif shared:
        server.add_insecure_port(shared)
    server.start()
    log.info("worker ready", device=str(library.device))
    sys.stdin.read()
    status.enter_graceful_shutdown()
    server.stop(grace=LONGEST_JOB_SECONDS).wait()
    os._exit(0)  # unloading torch takes most of a second


if __name__ == "__main__":
    main(*sys.argv[1:])

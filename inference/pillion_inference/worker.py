"""The gRPC worker: `python -m pillion_inference.worker ADDRESS`.

It stops when its standard input closes, so that it never outlives the process that started it.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import structlog
import torch
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from pillion_inference.analyses import UnusableImageError
from pillion_inference.analyses.catalog import ANALYSES
from pillion_inference.messages import read_job, respond
from pillion_inference.models.folders import best_device
from pillion_inference.models.library import Library
from pillion_inference.pretrained import MissingEncoderError
from pillion_protos import worker_pb2, worker_pb2_grpc
from pillion_protos.worker_pb2 import AnalyzeRequest, AnalyzeResponse, Answer

OVERRUN_SECONDS = 5.0
LONGEST_JOB_SECONDS = 3600.0

log = structlog.get_logger(role="worker")


class Worker(worker_pb2_grpc.WorkerServiceServicer):
    def __init__(self, device: torch.device) -> None:
        self._library = Library(device)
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
            finally:
                watchdog.cancel()
        seconds = round(time.monotonic() - started, 3)
        log.info("inference done", study=task.study_id, model=library.signature, seconds=seconds)

        if found is None:
            yield AnalyzeResponse(answer=Answer(model=library.signature, declined=reason))
        else:
            yield from respond(library.signature, found)


def main(address: str) -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=structlog.WriteLoggerFactory(),
    )
    # The same input must give the same outline on a GPU too.
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False
    device = best_device()
    server = grpc.server(ThreadPoolExecutor(8), options=[("grpc.so_reuseport", 0)])
    worker_pb2_grpc.add_WorkerServiceServicer_to_server(Worker(device), server)
    status = health.HealthServicer()
    for service in ("", worker_pb2.DESCRIPTOR.services_by_name["WorkerService"].full_name):
        status.set(service, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    server.add_insecure_port(address)
    server.start()
    log.info("worker ready", device=str(device))
    sys.stdin.read()
    status.enter_graceful_shutdown()
    server.stop(grace=OVERRUN_SECONDS).wait()
    os._exit(0)  # unloading torch takes most of a second


if __name__ == "__main__":
    main(sys.argv[1])

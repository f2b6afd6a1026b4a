"""The gRPC worker: `python -m pillion_inference.worker ADDRESS`.

It stops when its standard input closes, so that it never outlives the process that started it.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import structlog
import torch
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from pillion_inference.analyses import UnusableImageError, brain
from pillion_inference.models import SHIPPED, best_device, load_model
from pillion_inference.resampling import Grid
from pillion_protos import arrays, worker_pb2, worker_pb2_grpc
from pillion_protos.worker_pb2 import AnalyzeRequest, AnalyzeResponse, Answer

ANALYSES = {"brain": ("brain-flair", brain.analyze)}
OVERRUN_SECONDS = 5.0
LONGEST_JOB_SECONDS = 3600.0

log = structlog.get_logger(role="worker")


class Worker(worker_pb2_grpc.WorkerServiceServicer):
    def __init__(self, device: torch.device) -> None:
        self._models = {
            analysis: load_model(SHIPPED / folder, device)
            for analysis, (folder, _) in ANALYSES.items()
        }
        self._busy = threading.Lock()  # one job already uses every core

    def Analyze(  # noqa: N802
        self, requests: Iterator[AnalyzeRequest], context: grpc.ServicerContext
    ) -> Iterator[AnalyzeResponse]:
        task = next(requests, AnalyzeRequest()).task
        if task.analysis not in ANALYSES:
            context.abort(
                grpc.StatusCode.INVALID_ARGUMENT, f"known analyses: {', '.join(ANALYSES)}"
            )
        try:
            image = arrays.assemble(task.image, (request.chunk for request in requests))
            grid = Grid(image.shape, np.reshape(task.affine, (4, 4)))
        except (TypeError, ValueError) as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"malformed image: {error}")

        model, (_, analyze) = self._models[task.analysis], ANALYSES[task.analysis]
        with self._busy:
            if not context.is_active():
                return
            # A thread cannot be killed. Past the deadline, die and be started afresh.
            allowed = min(context.time_remaining(), LONGEST_JOB_SECONDS) + OVERRUN_SECONDS
            watchdog = threading.Timer(allowed, os._exit, [1])
            watchdog.start()
            started = time.monotonic()
            try:
                found = analyze(model, torch.from_numpy(image.astype(np.float32, copy=False)), grid)
            except UnusableImageError as error:
                found, reason = None, str(error)
            finally:
                watchdog.cancel()
        seconds = round(time.monotonic() - started, 3)
        log.info("inference done", study=task.study_id, model=model.name, seconds=seconds)

        if found is None:
            yield AnalyzeResponse(answer=Answer(model=model.name, declined=reason))
            return
        segmentation = worker_pb2.Segmentation(
            labels=arrays.header(found.labels),
            lesions=[worker_pb2.Lesion(**vars(lesion)) for lesion in found.lesions],
            quality=found.quality,
            doubt=found.doubt,
        )
        yield AnalyzeResponse(answer=Answer(model=model.name, segmentation=segmentation))
        yield from (AnalyzeResponse(chunk=chunk) for chunk in arrays.chunks(found.labels))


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

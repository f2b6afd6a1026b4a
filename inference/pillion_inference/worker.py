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
from itertools import chain

import grpc
import numpy as np
import structlog
import torch
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from pillion_inference.analyses import Scan, Segmentation, UnusableImageError, catalog
from pillion_inference.analyses.sequences import SEQUENCES
from pillion_inference.models import SHIPPED, Model, best_device, load_model
from pillion_inference.resampling import Grid
from pillion_protos import arrays, worker_pb2, worker_pb2_grpc
from pillion_protos.worker_pb2 import AnalyzeRequest, AnalyzeResponse, Answer, Companion, Task

OVERRUN_SECONDS = 5.0
LONGEST_JOB_SECONDS = 3600.0

log = structlog.get_logger(role="worker")


class Worker(worker_pb2_grpc.WorkerServiceServicer):
    def __init__(self, device: torch.device) -> None:
        names = [*chain(*catalog.MODELS.values()), catalog.PARTS_MODEL]
        self._models = {name: load_model(SHIPPED / name, device) for name in names}
        self._busy = threading.Lock()  # one job already uses every core

    def Analyze(  # noqa: N802
        self, requests: Iterator[AnalyzeRequest], context: grpc.ServicerContext
    ) -> Iterator[AnalyzeResponse]:
        task = next(requests, AnalyzeRequest()).task
        try:
            model = self._model(task)
            scan = _read_scan(task, (request.chunk for request in requests))
        except (TypeError, ValueError) as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"malformed request: {error}")

        parts = self._models[catalog.PARTS_MODEL]
        with self._busy:
            if not context.is_active():
                return
            # A thread cannot be killed. Past the deadline, die and be started afresh.
            allowed = min(context.time_remaining(), LONGEST_JOB_SECONDS) + OVERRUN_SECONDS
            watchdog = threading.Timer(allowed, os._exit, [1])
            watchdog.start()
            started = time.monotonic()
            try:
                found = catalog.analyze(model, scan, parts)
            except UnusableImageError as error:
                found, reason = None, str(error)
            finally:
                watchdog.cancel()
        seconds = round(time.monotonic() - started, 3)
        log.info("inference done", study=task.study_id, model=model.name, seconds=seconds)

        if found is None:
            yield AnalyzeResponse(answer=Answer(model=model.name, declined=reason))
        else:
            yield from _respond(
                model.name if found.parts is None else f"{model.name}+{parts.name}", found
            )

    def _model(self, task: Task) -> Model:
        if not (names := catalog.MODELS.get(task.analysis)):
            raise ValueError(f"the analyses are {', '.join(catalog.MODELS)}")
        if (name := task.model or names[0]) not in names:
            raise ValueError(f"this analysis's models are {', '.join(names)}")
        model = self._models[name]
        return model.marking_from(task.min_score) if task.HasField("min_score") else model


def _read_scan(task: Task, chunks: Iterator[bytes]) -> Scan:
    described: list[Task | Companion] = [task, *task.companions]
    images = arrays.assemble([one.image for one in described], chunks)
    if any(image.ndim != 3 or not image.size for image in images):
        raise ValueError("an image has slices, rows and columns")
    names = [one.name for one in task.companions]
    if names and sorted(["flair", *names]) != sorted(SEQUENCES):
        raise ValueError("the companions are t1, t1c and t2, all or none")
    main, *others = (
        Scan(
            torch.from_numpy(image.astype(np.float32, copy=False)),
            Grid(image.shape, np.reshape(one.affine, (4, 4))),
            not task.uncalibrated,
        )
        for image, one in zip(images, described, strict=True)
    )
    return replace(main, companions=dict(zip(names, others, strict=True)))


def _respond(model: str, found: Segmentation) -> Iterator[AnalyzeResponse]:
    segmentation = worker_pb2.Segmentation(
        labels=arrays.header(found.labels),
        lesions=[worker_pb2.Lesion(**vars(lesion)) for lesion in found.lesions],
        quality=found.quality,
        doubt=found.doubt,
        parts=None if found.parts is None else arrays.header(found.parts),
        notes=found.notes,
    )
    yield AnalyzeResponse(answer=Answer(model=model, segmentation=segmentation))
    for array in (found.labels, found.parts):
        if array is not None:
            yield from (AnalyzeResponse(chunk=chunk) for chunk in arrays.chunks(array))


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

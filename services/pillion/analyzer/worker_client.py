"""The analyzer's end of the gRPC contract."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc
from numpy.typing import NDArray

from pillion.logs import SafeError
from pillion_protos import arrays
from pillion_protos.worker_pb2 import AnalyzeRequest, Lesion, Task
from pillion_protos.worker_pb2_grpc import WorkerServiceStub

_OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
    ("grpc.enable_http_proxy", 0),  # a site's web proxy must never see the images
]


class WorkerError(SafeError):
    """The worker did not finish a job."""


class WorkerUnavailableError(WorkerError):
    """The job was not started, so this says nothing about the study."""


@dataclass(frozen=True)
class Declined:
    model: str
    reason: str


@dataclass(frozen=True)
class Segmentation:
    model: str
    labels: NDArray[np.uint8]
    lesions: Sequence[Lesion]
    quality: float | None
    doubt: str | None


class WorkerClient:
    def __init__(self, address: str, *, deadline: float, patience: float) -> None:
        """A job may take `deadline` seconds, after `patience` seconds for the worker to come up."""
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._worker = WorkerServiceStub(self._channel)
        self._health = health_pb2_grpc.HealthStub(self._channel)
        self._deadline, self._patience = deadline, patience

    def is_ready(self) -> bool:
        try:
            reply = self._health.Check(health_pb2.HealthCheckRequest(), timeout=2)
        except grpc.RpcError:
            return False
        return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)

    def analyze(
        self, analysis: str, study: str, image: NDArray[np.float32], affine: NDArray[np.float64]
    ) -> Segmentation | Declined:
        give_up_at = time.monotonic() + self._patience
        while not self.is_ready():
            if time.monotonic() > give_up_at:
                raise WorkerUnavailableError("the worker is not running")
            time.sleep(0.05)
        task = Task(
            analysis=analysis, study_id=study, image=arrays.header(image), affine=affine.ravel()
        )

        def requests() -> Iterator[AnalyzeRequest]:
            yield AnalyzeRequest(task=task)
            yield from (AnalyzeRequest(chunk=chunk) for chunk in arrays.chunks(image))

        try:
            first, *rest = self._worker.Analyze(requests(), timeout=self._deadline)
        except grpc.RpcError as error:
            raise WorkerError(f"worker: {error.code().name} ({error.details()})") from None
        answer = first.answer
        if answer.HasField("declined"):
            return Declined(answer.model, answer.declined)
        found = answer.segmentation
        labels = arrays.assemble(found.labels, (response.chunk for response in rest))
        quality = round(found.quality, 3) if found.HasField("quality") else None
        return Segmentation(answer.model, labels, found.lesions, quality, found.doubt or None)

    def close(self) -> None:
        self._channel.close()

"""The analyzer's end of the gRPC contract."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc
from numpy.typing import NDArray

from pillion.logs import SafeError
from pillion_protos import arrays
from pillion_protos.worker_pb2 import AnalyzeRequest, Companion, Lesion, Task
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
class Image:
    voxels: NDArray[np.float32]
    affine: NDArray[np.float64]


@dataclass(frozen=True)
class Request:
    analysis: str
    study: str
    image: Image
    calibrated: bool = True
    companions: Mapping[str, Image] = field(default_factory=dict)
    model: str | None = None
    min_score: float | None = None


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
    parts: NDArray[np.uint8] | None = None
    notes: Sequence[str] = ()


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

    def analyze(self, request: Request) -> Segmentation | Declined:
        give_up_at = time.monotonic() + self._patience
        while not self.is_ready():
            if time.monotonic() > give_up_at:
                raise WorkerUnavailableError("the worker is not running")
            time.sleep(0.05)
        try:
            first, *rest = self._worker.Analyze(_messages(request), timeout=self._deadline)
        except grpc.RpcError as error:
            raise WorkerError(f"worker: {error.code().name} ({error.details()})") from None
        answer = first.answer
        if answer.HasField("declined"):
            return Declined(answer.model, answer.declined)
        found = answer.segmentation
        headers = [found.labels, found.parts] if found.HasField("parts") else [found.labels]
        labels, *parts = arrays.assemble(headers, (response.chunk for response in rest))
        return Segmentation(
            answer.model,
            labels,
            found.lesions,
            round(found.quality, 3) if found.HasField("quality") else None,
            found.doubt or None,
            parts[0] if parts else None,
            list(found.notes),
        )

    def close(self) -> None:
        self._channel.close()


def _messages(request: Request) -> Iterator[AnalyzeRequest]:
    task = Task(
        analysis=request.analysis,
        study_id=request.study,
        image=arrays.header(request.image.voxels),
        affine=request.image.affine.ravel(),
        uncalibrated=not request.calibrated,
        companions=[
            Companion(name=name, image=arrays.header(image.voxels), affine=image.affine.ravel())
            for name, image in request.companions.items()
        ],
        model=request.model,
        min_score=request.min_score,
    )
    yield AnalyzeRequest(task=task)
    for image in (request.image, *request.companions.values()):
        yield from (AnalyzeRequest(chunk=chunk) for chunk in arrays.chunks(image.voxels))

"""The analyzer's end of the gRPC contract."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

from pillion.config import Settings
from pillion.logs import SafeError
from pillion.state.outages import OutageError
from pillion.worker_channel import is_serving, open_channel
from pillion_protos import arrays
from pillion_protos.worker_pb2 import AnalyzeRequest, Answer, Companion, Lesion, SiteModel, Task
from pillion_protos.worker_pb2_grpc import WorkerServiceStub


class WorkerError(SafeError):
    """The worker did not finish a job."""


class WorkerUnpreparedError(WorkerError):
    """It lacks something that this analysis needs. Trying again will not bring it."""


@dataclass(frozen=True)
class Image:
    voxels: NDArray[Any]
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
    color: bool = False
    site_models: Mapping[str, bytes] = field(default_factory=dict)  # by kind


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
    scores: Mapping[str, float] = field(default_factory=dict)
    assessed: Sequence[str] = ()
    likely: str | None = None
    heat: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)  # by a lesion's kind
    drafts: Mapping[str, list[list[str]]] = field(default_factory=dict)  # by section
    uncertainty: NDArray[np.uint8] | None = None
    table: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)  # by column


class WorkerClient:
    def __init__(self, address: str, settings: Settings, *, patience: float) -> None:
        """A job waits `patience` seconds for the worker to come up."""
        self._channel = open_channel(address, settings)
        self._worker = WorkerServiceStub(self._channel)
        self._deadline, self._patience = settings.analysis_seconds, patience

    def is_ready(self) -> bool:
        return is_serving(self._channel)

    def analyze(self, request: Request) -> Segmentation | Declined:
        give_up_at = time.monotonic() + self._patience
        while not self.is_ready():
            if time.monotonic() > give_up_at:
                raise OutageError("the worker is not running")
            time.sleep(0.05)
        try:
            first, *rest = self._worker.Analyze(_messages(request), timeout=self._deadline)
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.FAILED_PRECONDITION:
                raise WorkerUnpreparedError(error.details()) from None
            raise WorkerError(f"worker: {error.code().name} ({error.details()})") from None
        answer = first.answer
        if answer.HasField("declined"):
            return Declined(answer.model, answer.declined)
        return _segmentation(answer, (response.chunk for response in rest))

    def close(self) -> None:
        self._channel.close()


def _segmentation(answer: Answer, chunks: Iterator[bytes]) -> Segmentation:
    found = answer.segmentation
    sent = {name: getattr(found, name) for name in arrays.ANSWERED if found.HasField(name)}
    maps = dict(zip(sent, arrays.assemble(list(sent.values()), chunks), strict=True))
    drafts: dict[str, list[list[str]]] = {}
    for draft in found.drafts:
        drafts.setdefault(draft.section, []).append(list(draft.sentences))
    return Segmentation(
        answer.model,
        maps["labels"],
        found.lesions,
        round(found.quality, 3) if found.HasField("quality") else None,
        found.doubt or None,
        maps.get("parts"),
        list(found.notes),
        dict(found.scores),
        list(found.assessed),
        found.likely or None,
        {one.kind: heat for one, heat in zip(found.lesions, maps.get("heat", ()), strict=False)},
        drafts,
        maps.get("uncertainty"),
        {name: maps["table"][:, number] for number, name in enumerate(found.columns)},
    )


def _messages(request: Request) -> Iterator[AnalyzeRequest]:
    archives = {kind: np.frombuffer(one, np.uint8) for kind, one in request.site_models.items()}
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
        color=request.color,
        site_models=[SiteModel(kind=k, archive=arrays.header(one)) for k, one in archives.items()],
    )
    yield AnalyzeRequest(task=task)
    sent: list[NDArray[Any]] = [one.voxels for one in (request.image, *request.companions.values())]
    for array in (*sent, *archives.values()):
        yield from (AnalyzeRequest(chunk=chunk) for chunk in arrays.chunks(array))

"""The worker's end of the gRPC contract."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pillion_inference.analyses import Scan, Segmentation
from pillion_inference.analyses.catalog import ANALYSES, Job
from pillion_inference.analyses.sequences import SEQUENCES
from pillion_inference.models.archives import unpack
from pillion_inference.models.library import Library
from pillion_inference.resampling import Grid
from pillion_protos import arrays, worker_pb2
from pillion_protos.worker_pb2 import AnalyzeResponse, Answer, Companion, Draft, Task


def read_job(task: Task, chunks: Iterator[bytes], library: Library) -> Job:
    if task.analysis not in ANALYSES:
        raise ValueError(f"the analyses are {', '.join(ANALYSES)}")
    names = ANALYSES[task.analysis].models
    if (name := task.model or names[0]) not in names:
        raise ValueError(f"this analysis's models are {', '.join(names)}")
    min_score = task.min_score if task.HasField("min_score") else None
    headers = [task.image, *(one.image for one in task.companions)]
    sent = arrays.assemble([*headers, *(one.archive for one in task.site_models)], chunks)
    for one, archive in zip(task.site_models, sent[len(headers) :], strict=True):
        library = replace(
            library, replaced={**library.replaced, one.kind: unpack(archive.tobytes())}
        )
    return Job(library, _read_scan(task, sent[: len(headers)]), name, min_score)


def _read_scan(task: Task, images: list[NDArray[Any]]) -> Scan:
    described: list[Task | Companion] = [task, *task.companions]
    if any(image.ndim != 3 or not image.size for image in images):
        raise ValueError("an image has slices, rows and columns")
    names = [one.name for one in task.companions]
    if names not in ([], ["t1c"]) and sorted(["flair", *names]) != sorted(SEQUENCES):
        raise ValueError("the companions are t1c alone, or t1, t1c and t2")
    main, *others = (
        Scan(
            torch.from_numpy(image.astype(np.float32, copy=False)),
            Grid(image.shape, np.reshape(one.affine, (4, 4))),
            not task.uncalibrated,
        )
        for image, one in zip(images, described, strict=True)
    )
    if not task.color:
        return replace(main, companions=dict(zip(names, others, strict=True)))
    if len(main.image) != 3:
        raise ValueError("a color picture has three slices")
    gray = main.image.mean(dim=0, keepdim=True)
    return Scan(gray, replace(main.grid, shape=tuple(gray.shape)), main.calibrated, {}, main.image)


def respond(model: str, found: Segmentation) -> Iterator[AnalyzeResponse]:
    sent = {name: one for name in arrays.ANSWERED if (one := getattr(found, name)) is not None}
    segmentation = worker_pb2.Segmentation(
        lesions=[worker_pb2.Lesion(**vars(lesion)) for lesion in found.lesions],
        quality=found.quality,
        doubt=found.doubt,
        notes=found.notes,
        scores=found.scores,
        assessed=found.assessed,
        likely=found.likely,
        columns=found.columns,
        drafts=[
            Draft(section=section, sentences=text)
            for section, texts in found.drafts.items()
            for text in texts
        ],
    )
    for name, array in sent.items():
        getattr(segmentation, name).CopyFrom(arrays.header(array))
    yield AnalyzeResponse(answer=Answer(model=model, segmentation=segmentation))
    for array in sent.values():
        yield from (AnalyzeResponse(chunk=chunk) for chunk in arrays.chunks(array))

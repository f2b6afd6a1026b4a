"""Which models each analysis has, and how it puts them to work."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pillion_inference.analyses import (
    Scan,
    Segmentation,
    brain,
    chest,
    histology,
    masses,
    skin,
    tomosynthesis,
    tumor_type,
)
from pillion_inference.analyses.sequences import SEQUENCES
from pillion_inference.models.library import Library
from pillion_inference.pretrained import MissingEncoderError

PARTS_MODEL = "brain-parts"


@dataclass(frozen=True)
class Job:
    library: Library
    scan: Scan
    model: str
    min_score: float | None = None  # in place of the model's own


def _brain(job: Job) -> Segmentation:
    library, scan = job.library, job.scan
    model = library.outliner(job.model)
    parts = library.outliner(PARTS_MODEL) if len(scan.companions) == len(SEQUENCES) - 1 else None
    found = brain.analyze(model, scan, parts)
    # A note says that the sequences do not fit each other, so its slices might miss the lesion.
    if "t1c" not in scan.companions or not found.lesions or found.doubt or found.notes:
        return found
    try:
        return tumor_type.with_type(library.classifier(tumor_type.CLASSIFIER), scan, found)
    except MissingEncoderError:  # the outline needs none, and is worth having without the type
        note = "the tumor type, because its encoder is missing (run `pillion models fetch`)"
        return replace(found, notes=(*found.notes, note))


def _breast(job: Job) -> Segmentation:
    model = job.library.outliner(job.model)
    if job.min_score is not None:
        model = model.marking_from(job.min_score)
    analyze = tomosynthesis.analyze if len(job.scan.image) > 1 else masses.analyze
    return analyze(model, job.scan)


def _chest(job: Job) -> Segmentation:
    classifier = job.library.classifier(job.model)
    return chest.analyze(classifier, job.library.captioner("chest-captioner"), job.scan)


def _skin(job: Job) -> Segmentation:
    if job.model == skin.THRESHOLD_METHOD:
        model = None
        job.library.used.append(job.model)
    else:
        model = job.library.outliner(job.model)
    return skin.analyze(model, job.library.classifier(skin.CLASSIFIER), job.scan)


def _histology(job: Job) -> Segmentation:
    model, alone = job.library.outliner("nuclei"), job.model == histology.NUCLEI_ALONE
    classifier = None if alone else job.library.classifier(histology.CLASSIFIER)
    return histology.analyze(model, classifier, job.scan)


@dataclass(frozen=True)
class Analysis:
    run: Callable[[Job], Segmentation]
    models: tuple[str, ...]  # those that can be chosen, the default first


ANALYSES = {
    "brain": Analysis(_brain, ("brain-flair", "brain-fuzzy")),
    "mammography": Analysis(_breast, ("mammography",)),
    "breast-ultrasound": Analysis(_breast, ("breast-ultrasound",)),
    "chest": Analysis(_chest, ("chest",)),
    "skin": Analysis(_skin, ("skin", skin.THRESHOLD_METHOD)),
    "histology": Analysis(_histology, ("nuclei", histology.NUCLEI_ALONE)),
}


def analysis_of(model: str) -> str:
    if model == PARTS_MODEL:
        return "brain"
    return next(name for name, analysis in ANALYSES.items() if model in analysis.models)

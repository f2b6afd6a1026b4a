"""A slide goes to the worker field by field, and the answers add up to one."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from pillion.analyzer.inputs import Loaded
from pillion.analyzer.worker_client import Declined, Image, Segmentation
from pillion.dicom.mosaics import Box
from pillion.dicom.slide_segmentation import Marks
from pillion.dicom.slides import Field, Survey
from pillion.reports.nuclei import Column, Nuclei
from pillion_protos.worker_pb2 import Lesion

FIELDS_SHOWN = 6
STROMA, CYTOPLASM = 1, 2  # among the worker's parts


@dataclass(frozen=True)
class Shown:
    """A field without its margin."""

    rank: float
    box: Box
    colors: NDArray[np.uint8]  # channel, row, column
    labels: NDArray[np.uint8]
    uncertainty: NDArray[np.uint8]


@dataclass
class Census:
    survey: Survey
    marks: Marks
    micrometers: float | None
    shown: list[Shown] = field(default_factory=list)  # those most worth a look, the first most
    boxes: list[Box] = field(default_factory=list)
    answers: list[Segmentation] = field(default_factory=list)  # without their arrays
    tables: list[dict[str, Column]] = field(default_factory=list)
    areas: list[NDArray[np.intp]] = field(default_factory=list)  # of each part

    def add(self, own: Field, found: Segmentation) -> None:
        assert found.parts is not None and found.uncertainty is not None
        factor, inner = self.survey.slide.factor, (slice(None), *own.inner)
        labels = found.labels[inner].copy()
        self.marks.add(own.box, labels[0], factor)
        self.boxes.append(own.box)
        self.areas.append(np.bincount(found.parts[inner].ravel(), minlength=4) * factor**2)
        table = {name: values.astype(float) for name, values in found.table.items()}
        table["area"], table["perimeter"] = table["area"] * factor**2, table["perimeter"] * factor
        ours = np.ones(len(table["area"]), bool)  # one in the margin belongs to the next field
        for name, corner, side in zip(("row", "column"), own.corner, own.box, strict=True):
            table[name] = corner + (table[name] + 0.5) * factor - 0.5
            ours &= (side.start - 0.5 <= table[name]) & (table[name] < side.stop - 0.5)
        self.tables.append({name: values[ours] for name, values in table.items()})
        nothing = np.empty(0, np.uint8)
        self.answers.append(replace(found, labels=nothing, parts=None, uncertainty=None, table={}))
        rank = found.scores["malignant"] if found.assessed else float(labels.mean()) - 1
        colors = np.moveaxis(own.colors[own.inner], 2, 0)
        self.shown.append(Shown(rank, own.box, colors, labels, found.uncertainty[inner].copy()))
        self.shown = sorted(self.shown, key=lambda one: -one.rank)[:FIELDS_SHOWN]

    @property
    def nuclei(self) -> Nuclei:
        table = {name: np.concatenate([t[name] for t in self.tables]) for name in self.tables[0]}
        areas = np.sum(self.areas, axis=0)
        return Nuclei(table, float(areas[STROMA:].sum()), float(areas[CYTOPLASM]), self.micrometers)

    def answer(self) -> Segmentation:
        """Scores are means over the fields, each weighed by its tissue."""
        weights = [max(float(one[STROMA:].sum()), 1) for one in self.areas]

        def mean(read: Callable[[Segmentation], float | None]) -> float | None:
            pairs = [(read(one), weight) for one, weight in zip(self.answers, weights, strict=True)]
            known = np.array([pair for pair in pairs if pair[0] is not None])
            return (
                round(float(np.average(known[:, 0], weights=known[:, 1])), 4)
                if len(known)
                else None
            )

        first, nuclei = self.answers[0], self.nuclei
        scores = {name: mean(lambda one, n=name: one.scores[n]) or 0 for name in first.scores}  # type: ignore[misc]
        assessed = list(scores) if (mean(lambda one: bool(one.assessed)) or 0) > 0.5 else []
        measures = nuclei.measures() | {name: scores[name] for name in assessed}
        score = mean(lambda one: one.lesions[0].score if one.lesions else None)
        quality = mean(lambda one: one.quality)
        return replace(
            first,
            labels=self.shown[0].labels,
            lesions=[Lesion(score=score, measures=measures)] if measures["nuclei"] else [],
            quality=quality and round(quality, 3),
            scores=scores,
            assessed=assessed,
        )


def take_census(
    loaded: Loaded, ask: Callable[[Image], Segmentation | Declined]
) -> tuple[Segmentation | Declined, Census | None]:
    """Doubtful fields are left out. If they are the most, the whole is in doubt."""
    survey, source = loaded.survey, loaded.source
    assert survey
    micrometers = 1000 * source.spacing[0] if source.spacing else None
    sure, unsure = (Census(survey, Marks(survey.slide.level), micrometers) for _ in range(2))
    for own, answer in _answered(survey, lambda colors: ask(Image(colors, source.affine))):
        if not isinstance(answer, Declined):
            (unsure if answer.doubt else sure).add(own, answer)
    census = max(sure, unsure, key=lambda one: len(one.boxes))
    if not census.boxes:
        return answer, None
    causes = {
        "evenly, to stay within this site's limit": survey.with_tissue - len(survey.boxes),
        "as unusable or doubtful": len(survey.boxes) - len(census.boxes),
    }
    notes = [
        f"{count:,} of the {survey.with_tissue:,} fields with tissue in {source.title}, {cause}"
        for cause, count in causes.items()
        if count
    ]
    return replace(census.answer(), notes=notes), census


def _answered(
    survey: Survey, ask: Callable[[NDArray[np.uint8]], Segmentation | Declined]
) -> Iterator[tuple[Field, Segmentation | Declined]]:
    """The worker has the next field while this process deals with the last."""
    with ThreadPoolExecutor(1) as asker:
        asked = []
        for own in survey.fields():
            asked.append((own, asker.submit(ask, np.moveaxis(own.colors, 2, 0))))
            if len(asked) > 1:
                earlier, answer = asked.pop(0)
                yield earlier, answer.result()
        yield from ((own, answer.result()) for own, answer in asked)

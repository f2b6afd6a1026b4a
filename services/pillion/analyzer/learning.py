"""The analyzer's other job: keeping corrected and accepted outlines as training cases."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray
from sqlalchemy import Row

from pillion.analyzer.inputs import Loaded, load
from pillion.analyzer.reading import read_study
from pillion.analyzer.routing import route
from pillion.config import Settings
from pillion.dicom import corrections
from pillion.dicom.corrections import UnusableOutlineError
from pillion.dicom.instances import Instance, read_instance
from pillion.dicom.sources import Source
from pillion.reports.knowledge import Knowledge, knowledge_for
from pillion.reports.result import ANALYZED, Outcome, Verdict
from pillion.state import cases
from pillion.state.cases import StoredCase
from pillion.state.history import Details
from pillion.state.jobs import Job
from pillion.state.ledger import Ledger
from pillion.state.store import Store
from pillion.training_cases import TrainingCase

log = structlog.get_logger()

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Learner:
    """It makes a study's cases anew from how things stand, so a later verdict takes one back."""

    ledger: Ledger
    store: Store
    settings: Settings

    def __call__(self, job: Job) -> None:
        if self.settings.learning:
            made = self._cases(job.study)
            for key in self.ledger.cases.replace(job.study, made, job):
                self.store.delete(key)
            log.info("training cases", count=len(made))
        self.ledger.jobs.finish(job)

    def give_up(self, job: Job, cause: str) -> None:
        self.ledger.images.alert(job.study, f"no training case was made: {cause}")
        self.ledger.jobs.finish(job)

    def _cases(self, study: str) -> list[StoredCase]:
        details, before = self.ledger.history.details(study), self.ledger.cases.of(study)
        known = {(one.source, one.digest): one for one in before}
        # Cases outlive their study's files, so a latecomer to such a study takes none back.
        expired = {one.analysis for one in _outlining(details) if _expired(details, one)}
        made = {one.source: one for one in before if one.analysis in expired}
        for analysis, loaded, origin, mask in self._outlines(study, details):
            source, image = loaded.source, loaded.image
            # A spacing of 1 means "unknown" in an export, even for a picture that was reduced.
            affine = image.affine if source.spacing else np.eye(4)
            case = TrainingCase(image.voxels, mask, affine, source.color)
            name = repr([source.planes[0].instance.sop_uid, source.region])
            name = hashlib.sha256(name.encode()).hexdigest()[:20]
            if not (stored := known.get((name, case.digest))):
                key = self.store.put(cases.FOLDER, case.encode(), ".npz")
                stored = StoredCase(name, analysis, origin, case.digest, key)
            made[name] = stored
        return list(made.values())

    def _outlines(self, study: str, details: Details) -> Iterator[tuple[str, Loaded, str, Mask]]:
        if not (results := _outlining(details)):
            return
        lots = self.ledger.images.lots(study)
        # Every SEG is read, as OHIF can save each new version into the same series.
        segs = (lot for lot in lots if corrections.is_segmentation(self._read(lot[0])))
        theirs = sorted((self._read(key) for lot in segs for key in lot), key=corrections.made_at)
        unplaced = set(theirs)
        for result, loaded in self._analyzed(lots, results):
            source, knowledge = loaded.source, knowledge_for(result.analysis)
            saved = [seg for seg in theirs if corrections.is_drawn_on(seg, source)]
            unplaced -= set(saved)
            if source.stack and result.analysis == "mammography":
                if saved:
                    self._refuse(study, "the model learns from mammograms, not from tomosynthesis")
                continue
            own = np.zeros_like(loaded.image.voxels[: len(source.planes)], bool)
            for one in details.objects:
                if (one.result, one.kind) == (result.number, "seg") and one.key:
                    own |= next(self._drawn(study, [self._read(one.key)], source, knowledge), False)
            drawn = next(self._drawn(study, reversed(saved), source, knowledge), None)
            withheld = result.outcome == Outcome.UNRELIABLE  # so even an empty outline is news
            if drawn is not None and (withheld or (drawn != own).any()):
                yield result.analysis, loaded, "corrected", drawn
            elif _is_vouched_for(details, result, source):
                yield result.analysis, loaded, "accepted", own
        if unplaced:
            self._refuse(study, "its images were not analyzed, or are no longer kept")

    def _analyzed(
        self, lots: Sequence[Sequence[str]], results: Sequence[Row[Any]]
    ) -> Iterator[tuple[Row[Any], Loaded]]:
        """The very pixels that each of these results was made from."""
        by_inputs = {one.inputs: one for one in results}
        for chosen in route(read_study(lots, self.store, self.settings), self.settings):
            if any(one.analysis == chosen.analysis for one in results):
                tried = map(load, (chosen, *chosen.fallbacks))
                if inputs := next((one for one in tried if one.digest in by_inputs), None):
                    yield from ((by_inputs[inputs.digest], one) for one in inputs.loaded)

    def _drawn(
        self, study: str, segs: Iterable[Instance], source: Source, knowledge: Knowledge
    ) -> Iterator[Mask]:
        for seg in (one for one in segs if corrections.is_drawn_on(one, source)):
            try:
                if not (segments := corrections.lesion_segments(seg, knowledge)):
                    named = f"named like {knowledge.called[0]!r}"
                    self._refuse(study, f"no segment is a person's and {named}")
                elif (mask := corrections.read_outline(seg, source, segments)) is not None:
                    yield mask
            except UnusableOutlineError as error:
                self._refuse(study, str(error))

    def _read(self, key: str) -> Instance:
        return read_instance(partial(self.store.get, key))

    def _refuse(self, study: str, why: str) -> None:
        self.ledger.images.alert(study, f"a SEG did not become a training case: {why}")


def _outlining(details: Details) -> list[Row[Any]]:
    """The standing results of models that outline. A withheld one can be corrected too."""
    usable = (*ANALYZED, Outcome.UNRELIABLE)
    standing = (one for one in details.results if one.stands and one.outcome in usable)
    return [one for one in standing if knowledge_for(one.analysis).called]


def _expired(details: Details, result: Row[Any]) -> bool:
    return any(one.result == result.number and not one.key for one in details.objects)


def _is_vouched_for(details: Details, result: Row[Any], source: Source) -> bool:
    if result.verdict != Verdict.ACCEPTED or _expired(details, result):
        return False
    # An edited report may disown the outline, as in "the marked area is an artifact".
    edited = [one for one in details.reviews if one.result == result.number][-1].edited
    return not edited and source.title in (result.detail or {}).get("examined", ())

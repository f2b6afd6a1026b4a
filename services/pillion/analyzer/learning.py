"""The analyzer's other job: keeping corrected and accepted outlines as training cases."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import structlog
from numpy.typing import NDArray

from pillion.analyzer.inputs import Loaded, load
from pillion.analyzer.reading import read_study
from pillion.analyzer.routing import route
from pillion.config import Settings
from pillion.dicom import corrections
from pillion.dicom.corrections import UnusableOutlineError
from pillion.dicom.instances import Instance, read_instance
from pillion.reports.knowledge import Knowledge, knowledge_for
from pillion.reports.result import ANALYZED, Outcome, Verdict
from pillion.state import cases
from pillion.state.cases import StoredCase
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
            known = {(one.source, one.digest): one for one in self.ledger.cases.of(job.study)}
            made = []
            for analysis, loaded, origin, mask in self._outlines(job.study):
                source, image = loaded.source, loaded.image
                case = TrainingCase(image.voxels, mask, image.affine, source.color)
                name = repr([source.planes[0].instance.sop_uid, source.region])
                name = hashlib.sha256(name.encode()).hexdigest()[:20]
                if not (stored := known.get((name, case.digest))):
                    key = self.store.put(cases.FOLDER, case.encode(), ".npz")
                    stored = StoredCase(name, analysis, origin, case.digest, key)
                made.append(stored)
            for key in self.ledger.cases.replace(job.study, made):
                self.store.delete(key)
            log.info("training cases", count=len(made))
        self.ledger.jobs.finish(job)

    def give_up(self, job: Job, cause: str) -> None:
        self.ledger.images.alert(job.study, f"no training case was made: {cause}")
        self.ledger.jobs.finish(job)

    def _outlines(self, study: str) -> Iterator[tuple[str, Loaded, str, Mask]]:
        instances = read_study(self.ledger.images.lots(study), self.store, self.settings)
        theirs = sorted(filter(corrections.is_segmentation, instances), key=corrections.made_at)
        details = self.ledger.history.details(study)
        usable = (*ANALYZED, Outcome.UNRELIABLE)
        standing = {
            one.inputs: one for one in details.results if one.stands and one.outcome in usable
        }
        for chosen in route(instances, self.settings):
            if not chosen.analysis or not (knowledge := knowledge_for(chosen.analysis)).called:
                continue
            tried = map(load, (chosen, *chosen.fallbacks))
            if not (inputs := next((one for one in tried if one.digest in standing), None)):
                continue
            result = standing[inputs.digest]
            keys = [o.key for o in details.objects if (o.result, o.kind) == (result.number, "seg")]
            ours = [read_instance(partial(self.store.get, key)) for key in keys]
            # An edited report may disown the outline, as in "the marked area is an artifact".
            reviews = [one for one in details.reviews if one.result == result.number]
            accepted = result.verdict == Verdict.ACCEPTED and not reviews[-1].edited
            for loaded in inputs.loaded:
                own = self._latest(study, ours, loaded, knowledge)
                drawn = self._latest(study, theirs, loaded, knowledge)
                if drawn is not None and (own is None or (drawn != own).any()):
                    yield chosen.analysis, loaded, "corrected", drawn
                elif accepted and loaded.source.title in (result.detail or {}).get("examined", ()):
                    blank = np.zeros_like(loaded.image.voxels[: len(loaded.source.planes)], bool)
                    yield chosen.analysis, loaded, "accepted", blank if own is None else own

    def _latest(
        self, study: str, segs: Sequence[Instance], loaded: Loaded, knowledge: Knowledge
    ) -> Mask | None:
        for seg in reversed(segs):
            if corrections.is_drawn_on(seg, loaded.source):
                try:
                    if segments := corrections.lesion_segments(seg, knowledge):
                        return corrections.read_outline(seg, loaded.source, segments)
                    why = f"no segment is a person's and named like {knowledge.called[0]!r}"
                except UnusableOutlineError as error:
                    why = str(error)
                self.ledger.images.alert(study, f"a SEG did not become a training case: {why}")
        return None

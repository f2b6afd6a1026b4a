"""Keeping one object: the store first, then the ledger."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np
import structlog
from pydicom import Dataset

from pillion import metrics
from pillion.config import Settings
from pillion.dicom.attributes import text
from pillion.dicom.identity import filing_details, issuer, printed_names, read_date
from pillion.dicom.instances import Instance, InvalidInstanceError, read_instance
from pillion.dicom.planes import UnusableSeriesError, decode_instance
from pillion.logs import SafeError, describe, study_id
from pillion.state.images import Arrival, Filing, Images, Known, StudyFullError
from pillion.state.store import Store

ALERTS = {
    "identity": "an image came again with another patient identity",
    "pixels": "an image came again with other pixels",
    "study": "an image is also in another study",
}
ANNOTATIONS = {"SEG", "SR", "PR", "KO", "DOC", "RTSTRUCT", "ANN", "REG"}
OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0xA700, 0xC000

log = structlog.get_logger(role="listener")


class RefusalError(SafeError):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class Intake:
    settings: Settings
    images: Images
    store: Store

    def keep(self, data: bytes, wait: float) -> str | None:
        """The object's study, once both would survive a crash. None for a result of our own."""
        # The margin lets the studies in hand finish, and so be deleted in their time.
        if self.store.free_bytes() - len(data) < self.settings.min_free_mb * 2**20:
            raise RefusalError(OUT_OF_RESOURCES, "the disk is full; send it again later")
        try:
            instance = read_instance(lambda: data, self.settings.max_object_mb * 2**20)
        except InvalidInstanceError as error:
            raise RefusalError(CANNOT_UNDERSTAND, str(error)) from None
        study = study_id(instance.study_uid)
        key, filing = self.store.put(study, data), _filing(instance.header)
        uids = instance.study_uid, instance.sop_uid
        annotates = text(instance.header, "Modality") in ANNOTATIONS
        arrival = Arrival(study, *uids, key, _lot(instance), filing, annotates)
        try:
            known = self.images.add(arrival, wait, self.settings.max_study_images)
        except StudyFullError as error:
            self.store.delete(key)
            raise RefusalError(CANNOT_UNDERSTAND, str(error)) from None
        try:
            self._tidy(arrival, instance, known)
        except Exception as error:  # the image is safe, so its sender must not be told otherwise
            log.warning("cannot compare or delete a repeat", study=study, cause=describe(error))
        return None if known.own else study

    def _tidy(self, arrival: Arrival, instance: Instance, known: Known) -> None:
        changes = ["study"] if known.elsewhere and not known.replaced else []
        if known.replaced and (before := self.store.get(known.replaced)) != instance.read():
            changes += _changes(read_instance(partial(bytes, before)), instance)
        for what in changes:
            log.error("image changed", study=arrival.study, what=what)
            metrics.CHANGED_IMAGES.labels(what).inc()
            self.images.alert(arrival.study, ALERTS[what])
        for other in known.elsewhere:  # either could be the wrong one, so a person must look
            self.images.alert(other, f"an image came again in the study {arrival.study}")
        if spare := arrival.key if known.own else known.replaced:
            self.store.delete(spare)


def _filing(header: Dataset) -> Filing:
    def kept(value: str) -> str | None:
        return "".join(filter(str.isprintable, value[:200])) or None

    patient_id, day = text(header, "PatientID"), read_date(header, "StudyDate")
    patient = hashlib.sha256(repr([issuer(header), patient_id]).encode()).hexdigest()[:20]
    return Filing(
        kept(text(header, "AccessionNumber")),
        patient if patient_id else None,
        kept(patient_id),
        kept(" · ".join(printed_names(header))),
        day.isoformat() if day else None,
        kept(text(header, "StudyDescription")),
    )


def _lot(instance: Instance) -> str:
    facts = [
        text(instance.header, name) for name in ("SeriesInstanceUID", "Modality", "SOPClassUID")
    ]
    return hashlib.sha256(repr([facts, instance.senders]).encode()).hexdigest()[:16]


def _changes(before: Instance, after: Instance) -> Iterator[str]:
    """Another transfer syntax, or a header that the PACS has tidied, is no change."""
    filed = [[*filing_details(one.header), issuer(one.header)] for one in (before, after)]
    if filed[0] != filed[1]:
        yield "identity"
    if before.dataset().get("PixelData") != after.dataset().get("PixelData"):
        pairs = zip_longest(decode_instance(before), decode_instance(after), fillvalue=np.empty(0))
        try:
            same = all(np.array_equal(*pair) for pair in pairs)
        except UnusableSeriesError:
            same = False
        if not same:
            yield "pixels"

"""Sends a study's stored objects to one destination. Only an explicit refusal ends the attempts."""

import time
from dataclasses import dataclass

import structlog

from pillion import metrics
from pillion.config import Destination, Settings
from pillion.sender.c_store import CStore
from pillion.sender.outcomes import DeliveryError
from pillion.sender.stow import Stow
from pillion.state.jobs import Job
from pillion.state.ledger import Ledger
from pillion.state.results import StoredObject
from pillion.state.states import Delivery
from pillion.state.store import MissingFileError, Store

log = structlog.get_logger()


def transport(destination: Destination, settings: Settings) -> CStore | Stow:
    if destination.address:
        return CStore(destination.address, destination.tls, settings)
    return Stow(destination, settings)


@dataclass(frozen=True)
class Sender:
    ledger: Ledger
    store: Store
    destination: str
    transport: CStore | Stow

    def __call__(self, job: Job) -> None:
        if pending := self.ledger.results.pending(job.study, self.destination):
            with metrics.STAGE_SECONDS.labels("send").time():
                answers = self._send(job.study, pending)
            if waiting := [why for status, why in answers if status is Delivery.PENDING]:
                raise DeliveryError(f"{self.destination} did not store every object: {waiting[0]}")
            if any(status is Delivery.DELIVERED for status, _ in answers):
                metrics.RECEIPT_TO_PACS.observe(time.time() - job.last_image_at)
        self.ledger.jobs.finish(job)

    def _send(self, study: str, pending: list[StoredObject]) -> list[tuple[Delivery, str]]:
        name, answers = self.destination, []
        files = {one: data for one in pending if (data := self._read(study, one))}
        pending = list(files)
        try:
            for stored, answer in zip(files, self.transport.send([*files.values()]), strict=True):
                answers.append(answer)
                self._note(stored, *answer)
        except DeliveryError:
            for stored in pending[len(answers) :]:
                metrics.DELIVERIES.labels(name, stored.kind, Delivery.PENDING).inc()
            raise
        return answers

    def _read(self, study: str, stored: StoredObject) -> bytes | None:
        """A file that is gone, as after a restore, must not hold back the others for ever."""
        try:
            return self.store.get(stored.key)
        except MissingFileError as error:
            self._note(stored, Delivery.REFUSED, str(error))
            self.ledger.images.alert(study, "a result was not sent, as its file is missing")
            return None

    def _note(self, stored: StoredObject, status: Delivery, detail: str) -> None:
        name = self.destination
        self.ledger.results.set_delivery(stored.sop_uid, name, status, detail)
        metrics.DELIVERIES.labels(name, stored.kind, status).inc()
        report = log.info if status is Delivery.DELIVERED else log.warning
        report("delivery", destination=name, kind=stored.kind, status=status, detail=detail)

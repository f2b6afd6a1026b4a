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
from pillion.state.store import Store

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
                answers = self._send(pending)
            if waiting := [why for status, why in answers if status is Delivery.PENDING]:
                raise DeliveryError(f"{self.destination} did not store every object: {waiting[0]}")
            if any(status is Delivery.DELIVERED for status, _ in answers):
                metrics.RECEIPT_TO_PACS.observe(time.time() - job.last_image_at)
        self.ledger.jobs.finish(job)

    def _send(self, pending: list[StoredObject]) -> list[tuple[Delivery, str]]:
        name, answers = self.destination, []
        files = [self.store.get(one.key) for one in pending]
        try:
            for stored, (status, detail) in zip(pending, self.transport.send(files), strict=True):
                answers.append((status, detail))
                self.ledger.results.set_delivery(stored.sop_uid, name, status, detail)
                metrics.DELIVERIES.labels(name, stored.kind, status).inc()
                report = log.info if status is Delivery.DELIVERED else log.warning
                report("delivery", destination=name, kind=stored.kind, status=status, detail=detail)
        except DeliveryError:
            for stored in pending[len(answers) :]:
                metrics.DELIVERIES.labels(name, stored.kind, Delivery.PENDING).inc()
            raise
        return answers

"""Sends a study's stored objects. Only an explicit refusal ends the attempts."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import pydicom
import structlog
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import build_context, evt
from pynetdicom.association import Association

from pillion import metrics
from pillion.config import Destination
from pillion.dicom_network import application_entity, no_delay
from pillion.logs import SafeError
from pillion.state.ledger import Job, Ledger, StoredObject
from pillion.state.states import Delivery
from pillion.state.store import Store

CONNECT_SECONDS = 5
DUPLICATE = 0x0111

log = structlog.get_logger()


class DeliveryError(SafeError):
    """The PACS may take it later."""


def delivery_for(status: int) -> Delivery:
    if status in (0x0000, 0x0001, DUPLICATE) or status >> 12 == 0xB:
        return Delivery.DELIVERED
    if status in (0x0122, 0x0124) or status >> 8 == 0xA9 or status >> 12 == 0xC:
        return Delivery.REFUSED
    return Delivery.PENDING


@dataclass(frozen=True)
class Sender:
    ledger: Ledger
    store: Store
    ae_title: str
    pacs: Destination

    def __call__(self, job: Job) -> None:
        if pending := self.ledger.pending_objects(job.study):
            with metrics.STAGE_SECONDS.labels("send").time():
                deliveries = self._send_all(pending)
            if Delivery.PENDING in deliveries:
                raise DeliveryError("the PACS did not store every object")
            if Delivery.DELIVERED in deliveries:
                metrics.RECEIPT_TO_PACS.observe(time.time() - job.last_image_at)
        self.ledger.finish_delivery(job)

    def _send_all(self, pending: list[StoredObject]) -> list[Delivery]:
        todo = [(one, pydicom.dcmread(BytesIO(self.store.get(one.key)))) for one in pending]
        deliveries = []
        # An object that makes the PACS hang up must not hold back the ones behind it.
        while todo:
            association = self._associate(todo)
            try:
                deliveries.append(self._send(association, *todo.pop(0)))
                while (
                    todo and association.is_established and deliveries[-1] is not Delivery.PENDING
                ):
                    deliveries.append(self._send(association, *todo.pop(0)))
            finally:
                association.release()
        return deliveries

    def _associate(self, todo: Sequence[tuple[StoredObject, Dataset]]) -> Association:
        classes = {dataset.SOPClassUID for _, dataset in todo}
        entity = application_entity(self.ae_title)
        entity.connection_timeout = CONNECT_SECONDS
        syntaxes: list[str] = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]
        association = entity.associate(
            self.pacs.host,
            self.pacs.port,
            [build_context(sop_class, syntaxes) for sop_class in classes],
            self.pacs.ae_title,
            evt_handlers=[(evt.EVT_CONN_OPEN, no_delay)],
        )
        if not association.is_established and not association.rejected_contexts:
            for stored, _ in todo:
                metrics.DELIVERIES.labels(stored.kind, Delivery.PENDING).inc()
            if association.is_rejected:
                raise DeliveryError(
                    f"the PACS rejected the association; is it called {self.pacs.ae_title}, "
                    f"and does it know {self.ae_title}?"
                )
            raise DeliveryError(f"no answer from the PACS at {self.pacs.host}:{self.pacs.port}")
        return association

    def _send(self, association: Association, stored: StoredObject, dataset: Dataset) -> Delivery:
        refused = {context.abstract_syntax for context in association.rejected_contexts}
        if dataset.SOPClassUID in refused:
            delivery, detail = Delivery.REFUSED, "the PACS does not accept this class"
        elif association.is_established and (reply := association.send_c_store(dataset)):
            delivery, detail = delivery_for(reply.Status), f"status {reply.Status:04X}"
        else:
            delivery, detail = Delivery.PENDING, "the association ended"
        self.ledger.set_delivery(stored.sop_uid, delivery, detail)
        metrics.DELIVERIES.labels(stored.kind, delivery).inc()
        report = log.info if delivery is Delivery.DELIVERED else log.warning
        report("delivery", kind=stored.kind, status=delivery, detail=detail)
        return delivery

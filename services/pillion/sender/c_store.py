"""Delivery by C-STORE."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from pydicom import dcmread
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import build_context, evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from pillion.config import Settings
from pillion.config.peers import Node
from pillion.dicom_network import application_entity, no_delay
from pillion.sender.outcomes import Answer, DeliveryError, answer_for
from pillion.state.states import Delivery
from pillion.tls import client_context

CONNECT_SECONDS = 5
CLASS = "SOPClassUID"
SYNTAXES: list[str] = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]  # each in its own context


@dataclass(frozen=True)
class CStore:
    node: Node
    tls: bool
    settings: Settings

    def send(self, files: Sequence[bytes]) -> Iterator[Answer]:
        """An object that makes the PACS hang up does not hold back the ones behind it."""
        todo = [
            (str(dcmread(BytesIO(file), specific_tags=[CLASS]).SOPClassUID), file) for file in files
        ]
        while todo:
            association = self.associate({sop_class for sop_class, _ in todo})
            try:
                while todo:
                    yield (answer := _store(association, *todo.pop(0)))
                    if answer[0] is Delivery.PENDING or not association.is_established:
                        break
            finally:
                association.release()

    def echo(self) -> bool:
        association = self.associate([Verification])
        try:
            return association.is_established and association.send_c_echo().get("Status") == 0
        finally:
            association.release()

    def associate(self, classes: Iterable[str]) -> Association:
        """It is established, unless every class was refused."""
        node, entity = self.node, application_entity(self.settings.ae_title)
        entity.connection_timeout = CONNECT_SECONDS
        place = f"{node.host}:{node.port}"
        try:
            association = entity.associate(
                node.host,
                node.port,
                [build_context(sop_class, syntax) for sop_class in classes for syntax in SYNTAXES],
                node.ae_title,
                tls_args=(client_context(self.settings), node.host) if self.tls else None,
                evt_handlers=[(evt.EVT_CONN_OPEN, no_delay)],
            )
        except OSError:
            raise DeliveryError(f"the name {node.host} cannot be resolved") from None
        if association.is_established or association.rejected_contexts:
            return association
        if association.is_rejected:
            raise DeliveryError(
                f"the PACS rejected the association; is it called {node.ae_title}, "
                f"and does it know {self.settings.ae_title}?"
            )
        secured = "; it must speak TLS, and each side must trust the other's certificate"
        raise DeliveryError(f"no answer from the PACS at {place}{secured if self.tls else ''}")


def _store(association: Association, sop_class: str, file: bytes) -> Answer:
    accepted = [c for c in association.accepted_contexts if c.abstract_syntax == sop_class]
    if not accepted:
        return Delivery.REFUSED, "the PACS does not accept this class"
    reply = None
    with os.fdopen(
        os.memfd_create("result"), "wb"
    ) as memory:  # pynetdicom sends only files unparsed
        memory.write(file)
        memory.flush()
        path = Path(f"/proc/self/fd/{memory.fileno()}")
        as_stored = any(ExplicitVRLittleEndian in one.transfer_syntax for one in accepted)
        if association.is_established:
            reply = association.send_c_store(path if as_stored else dcmread(path))
    return answer_for(reply.Status) if reply else (Delivery.PENDING, "the association ended")

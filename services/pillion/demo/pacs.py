"""A stand-in PACS: it pushes images by C-STORE, and keeps what it is sent."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from itertools import cycle
from random import SystemRandom

import pydicom
from pydicom import Dataset
from pynetdicom import (
    AllStoragePresentationContexts,
    VerificationPresentationContexts,
    build_context,
    evt,
)

from pillion.config import ConfigError
from pillion.dicom_network import application_entity, no_delay

LOOPBACK = "127.0.0.1"
AE_TITLE = "PACS"


# Below those that Linux gives to outgoing connections, which could take one before it is bound.
_PORTS = cycle(SystemRandom().sample(range(12_000, 22_000), 10_000))


def free_port() -> int:
    while True:
        with suppress(OSError), socket.create_server((LOOPBACK, port := next(_PORTS))):
            return port


def push(images: Sequence[Dataset], port: int, ae_title: str = AE_TITLE) -> list[Dataset]:
    """Send the images to Pillion over one association, and return its replies."""
    kinds = {(image.SOPClassUID, image.file_meta.TransferSyntaxUID) for image in images}
    association = application_entity(ae_title).associate(
        LOOPBACK,
        port,
        [build_context(*kind) for kind in kinds],
        "PILLION",
        evt_handlers=[(evt.EVT_CONN_OPEN, no_delay)],
    )
    if not association.is_established:
        raise ConfigError("Pillion did not accept the association")
    accepted = {(c.abstract_syntax, c.transfer_syntax[0]) for c in association.accepted_contexts}
    try:
        return [
            association.send_c_store(image)
            if (image.SOPClassUID, image.file_meta.TransferSyntaxUID) in accepted
            else Dataset()
            for image in images
        ]
    finally:
        association.release()


class StandInPacs:
    def __init__(self, port: int) -> None:
        self.address = f"{AE_TITLE}@{LOOPBACK}:{port}"
        self.received: list[Dataset] = []
        self._entity = application_entity(AE_TITLE)
        self._entity.supported_contexts = [
            *AllStoragePresentationContexts,
            *VerificationPresentationContexts,
        ]
        self.server = self._entity.start_server(
            (LOOPBACK, port),
            block=False,
            evt_handlers=[(evt.EVT_CONN_OPEN, no_delay), (evt.EVT_C_STORE, self.store)],
        )

    def store(self, event: evt.Event) -> int:
        self.received.append(pydicom.dcmread(BytesIO(event.encoded_dataset())))
        return 0x0000

    def close(self) -> None:
        self._entity.shutdown()

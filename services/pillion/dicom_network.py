"""What the listener and the sender both need from pynetdicom, and what it does too slowly."""

import queue
import select
import socket
import ssl
from contextlib import suppress
from typing import Any

from pynetdicom import AE, _config, evt
from pynetdicom.transport import AssociationSocket

from pillion.version import IMPLEMENTATION_UID, VERSION

MAX_PDU = 2**22
IDLE_POLL_SECONDS = 0.05

_config.LOG_HANDLER_LEVEL = "none"
_config.STORE_SEND_CHUNKED_DATASET = True


def application_entity(ae_title: str) -> AE:
    entity = AE(ae_title)
    entity.implementation_class_uid = IMPLEMENTATION_UID
    entity.implementation_version_name = f"PILLION_{VERSION}"[:16]
    entity.maximum_pdu_size = MAX_PDU
    return entity


def no_delay(event: evt.Event) -> None:
    """Without this, each object waits some 40 ms for a delayed TCP acknowledgement."""
    connection = event.assoc.dul.socket
    if connection and connection.socket:
        connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.socket.settimeout(event.assoc.network_timeout)  # also within a PDU


def wait_instead_of_polling(event: evt.Event) -> None:
    """For an incoming connection. pynetdicom's two threads each poll a thousand times a second."""
    association, dul = event.assoc, event.assoc.dul
    assert dul.socket
    dul.socket.__class__ = _WaitingSocket
    dul.to_provider_queue = _WakingQueue()
    dul._run_loop_delay = 0
    association.dimse.msg_queue = _PatientQueue()


class _WakingQueue(queue.Queue[Any]):
    def __init__(self) -> None:
        super().__init__()
        self.bell, self._rope = socket.socketpair()

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        super().put(item, block, timeout)
        self._rope.send(b"!")

    def __del__(self) -> None:
        self.bell.close()
        self._rope.close()


class _PatientQueue(queue.Queue[Any]):
    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        return super().get(True, timeout if block else IDLE_POLL_SECONDS / 5)


class _WaitingSocket(AssociationSocket):
    @property
    def ready(self) -> bool:
        outgoing = self.assoc.dul.to_provider_queue
        assert isinstance(outgoing, _WakingQueue)
        buffered = isinstance(self.socket, ssl.SSLSocket) and self.socket.pending()
        if self.socket and not buffered and self.event_queue.empty() and outgoing.empty():
            with suppress(OSError, ValueError):  # it was closed, which the check below reports
                watched = [self.socket, outgoing.bell]
                if outgoing.bell in select.select(watched, [], [], IDLE_POLL_SECONDS)[0]:
                    outgoing.bell.recv(4096)
        return super().ready

    def recv(self, nr_bytes: int) -> bytearray:
        """In one piece, and not 4 kB at a time."""
        if nr_bytes > MAX_PDU + 2**16:
            raise OSError("a PDU is longer than was agreed")
        assert self.socket
        received = bytearray(nr_bytes)
        rest = memoryview(received)
        while rest and (count := self.socket.recv_into(rest)):
            rest = rest[count:]
        return received[: nr_bytes - len(rest)] if rest else received

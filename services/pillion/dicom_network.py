"""What the listener and the sender both need from pynetdicom."""

import socket

from pynetdicom import AE, _config, evt

from pillion.version import VERSION

_config.LOG_HANDLER_LEVEL = "none"


def application_entity(ae_title: str) -> AE:
    entity = AE(ae_title)
    entity.implementation_version_name = f"PILLION_{VERSION}"[:16]
    entity.maximum_pdu_size = 0  # unlimited
    return entity


def no_delay(event: evt.Event) -> None:
    """Without this, each object waits some 40 ms for a delayed TCP acknowledgement."""
    connection = event.assoc.dul.socket
    if connection and connection.socket:
        connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

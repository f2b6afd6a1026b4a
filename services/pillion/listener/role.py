"""Receives images, and answers Success only when they would survive a crash."""

import socket
import threading
import time
import uuid
from collections.abc import Iterable
from typing import Any

import structlog
from pydicom import Dataset
from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from pillion import metrics
from pillion.config import Settings
from pillion.dicom.instances import file_start
from pillion.dicom_network import application_entity, no_delay, wait_instead_of_polling
from pillion.intake import ALERTS, OUT_OF_RESOURCES, Intake, RefusalError
from pillion.listener.buffers import Buffers
from pillion.listener.contexts import supported_contexts
from pillion.logs import describe
from pillion.state.ledger import Ledger
from pillion.state.store import Store
from pillion.tls import server_context

SUCCESS = 0x0000
MAX_ASSOCIATIONS = 100
HOLD_SECONDS = 3.0  # renewed while the sender is connected, so a crash leaves no hold behind
DRAIN_SECONDS = 10.0
UNKNOWN_CALLER = (0x01, 0x01, 0x03)  # permanent, by the service user: calling AE not recognized
TOO_MANY = (0x02, 0x03, 0x02)  # transient, by the provider: local limit exceeded

log = structlog.get_logger(role="listener")


class Listener:
    def __init__(self, settings: Settings, ledger: Ledger, store: Store) -> None:
        self._settings, self._jobs = settings, ledger.jobs
        self._intake = Intake(settings, ledger.images, store)
        self._buffers = Buffers(settings.max_object_mb * 2**20)
        self._lock = threading.Lock()
        self._open: dict[Association, dict[str, int]] = {}  # images per study
        self._recent: dict[str, float] = {}  # when each study's last image came
        self._name = uuid.uuid4().hex
        entity = application_entity(settings.ae_title)
        # pynetdicom also counts those that have closed, and only wait for the ledger.
        entity.maximum_associations = 10 * MAX_ASSOCIATIONS
        entity.network_timeout = settings.idle_seconds
        entity.acse_timeout = min(settings.idle_seconds, 30)
        entity.add_supported_context(Verification)
        server = entity.start_server(
            (str(settings.host), settings.port),
            block=False,
            ssl_context=server_context(settings) if settings.dicom_tls else None,
            evt_handlers=[
                (evt.EVT_CONN_OPEN, no_delay),
                (evt.EVT_CONN_OPEN, wait_instead_of_polling),
                (evt.EVT_REQUESTED, self._on_requested),
                (evt.EVT_ACCEPTED, self._on_accepted),
                (evt.EVT_REJECTED, self._on_rejected),
                (evt.EVT_DATA_RECV, self._buffers.on_data),
                (evt.EVT_C_STORE, self._on_store),
                (evt.EVT_CONN_CLOSE, lambda event: self._forget(event.assoc)),
            ],
        )
        assert server and server.socket
        server.socket.listen(socket.SOMAXCONN)  # pynetdicom's backlog of 5 drops bursts
        self._server = server
        metrics.OPEN_ASSOCIATIONS.set_function(lambda: len(self._open))
        for what in ALERTS:  # from zero, so that an alert sees the first
            metrics.CHANGED_IMAGES.labels(what)
        for status in ("stored", "own", "invalid", "error"):
            metrics.IMAGES.labels(status)
        for status in ("accepted", "rejected"):
            metrics.ASSOCIATIONS.labels(status)

    def run(self, stop: threading.Event) -> None:
        """Keep the studies of connected senders waiting; on `stop`, let those senders finish."""
        while not stop.wait(HOLD_SECONDS / 3):
            for association in [one for one in list(self._open) if not one.is_alive()]:
                self._forget(association)
            oldest = time.monotonic() - self._settings.longest_wait
            with self._lock:  # a router may keep one association for days
                self._recent = {study: at for study, at in self._recent.items() if at > oldest}
                recent = list(self._recent)
            self._tell(filter(self._is_connected, recent))
        self._server.shutdown()
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._open and time.monotonic() < deadline:
            time.sleep(0.05)
        self._server.ae.shutdown()

    def _on_requested(self, event: evt.Event) -> None:
        allowed, caller = self._settings.allowed_senders, event.assoc.requestor
        assert caller.primitive is not None
        ae_title = caller.primitive.calling_ae_title.strip()
        if allowed and not any(sender.admits(ae_title, caller.address) for sender in allowed):
            event.assoc.acse.send_reject(*UNKNOWN_CALLER)
            self._on_rejected(event, "not an allowed sender")
            event.assoc.kill()
        elif len(self._open) >= MAX_ASSOCIATIONS:
            event.assoc.acse.send_reject(*TOO_MANY)
            self._on_rejected(event)
            event.assoc.kill()
        else:
            requested = caller.primitive.presentation_context_definition_list
            event.assoc.acceptor.supported_contexts = supported_contexts(requested)

    def _on_accepted(self, event: evt.Event) -> None:
        metrics.ASSOCIATIONS.labels("accepted").inc()
        with self._lock:
            self._open[event.assoc] = {}

    def _on_rejected(self, event: evt.Event, reason: str = "too many associations") -> None:
        metrics.ASSOCIATIONS.labels("rejected").inc()
        caller = event.assoc.requestor
        ae_title = caller.primitive and caller.primitive.calling_ae_title
        log.warning("association rejected", reason=reason, sender=f"{ae_title}@{caller.address}")

    @metrics.STAGE_SECONDS.labels("receive").time()
    def _on_store(self, event: evt.Event) -> Dataset:
        association, sender = event.assoc, event.assoc.requestor.ae_title
        try:
            self._buffers.check(association)
            data = _as_file(event)
            study = self._intake.keep(data, max(self._settings.quiet_seconds, HOLD_SECONDS))
        except RefusalError as refusal:
            log.warning("image refused", reason=str(refusal), sender=sender)
            metrics.IMAGES.labels(
                "error" if refusal.status == OUT_OF_RESOURCES else "invalid"
            ).inc()
            return _reply(refusal.status, str(refusal))
        except Exception as error:
            log.error("cannot store an image", cause=describe(error), sender=sender)
            metrics.IMAGES.labels("error").inc()
            return _reply(OUT_OF_RESOURCES, "cannot store it now; send it again later")
        finally:
            self._buffers.release(association)
        metrics.IMAGES.labels("stored" if study else "own").inc()
        if study:
            metrics.RECEIVED_BYTES.inc(len(data))
            with self._lock:
                counts = self._open.get(association, {})
                counts[study] = counts.get(study, 0) + 1
                self._recent[study] = time.monotonic()
        return _reply(SUCCESS)

    def _forget(self, association: Association) -> None:
        self._buffers.release(association)
        with self._lock:
            counts = self._open.pop(association, {})
        self._tell(one for one in counts if one in self._recent)
        for study, count in counts.items():
            log.info("received", study=study, images=count, sender=association.requestor.ae_title)

    def _is_connected(self, study: str) -> bool:
        with self._lock:
            return study in self._recent and any(study in own for own in self._open.values())

    def _tell(self, studies: Iterable[str]) -> None:
        """Hold or release each. Under a lock, closed associations would pile up to the limit."""
        waits = HOLD_SECONDS, self._settings.quiet_seconds, self._settings.longest_wait
        try:
            for study in studies:
                told = None  # and told again, if a sender came or left meanwhile
                while told != (told := self._is_connected(study)):
                    if told:
                        self._jobs.hold(study, self._name, *waits)
                    else:
                        self._jobs.release(study, self._name)
        except Exception as error:
            log.warning("cannot change a study's wait", cause=describe(error))


def _reply(status: int, comment: str | None = None) -> Dataset:
    answer = Dataset()
    answer.Status = status
    if comment:
        answer.ErrorComment = comment[:64]
    return answer


def _as_file(event: evt.Event) -> bytes:
    """The bytes as they came, behind a file header that says who sent them."""
    request: Any = event.request
    caller = event.assoc.requestor.primitive
    assert caller is not None
    start = file_start(
        request.AffectedSOPClassUID,
        request.AffectedSOPInstanceUID,
        event.context.transfer_syntax,
        (caller.calling_ae_title, caller.called_ae_title),
    )
    with request.DataSet as received, received.getbuffer() as body:
        return b"".join([start, body])

"""Receives images, and answers Success only when they would survive a crash."""

import socket
import threading
import time

import structlog
from pydicom import Dataset
from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from pillion import metrics
from pillion.config import Settings
from pillion.dicom.instances import Instance, InvalidInstanceError, read_instance
from pillion.dicom_network import application_entity, no_delay
from pillion.listener.contexts import supported_contexts
from pillion.logs import describe, study_id
from pillion.state.ledger import Ledger
from pillion.state.store import Store

MAX_ASSOCIATIONS = 100
HOLD_SECONDS = 3.0  # renewed while the sender is connected, so a crash leaves no hold behind
DRAIN_SECONDS = 10.0
SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
UNKNOWN_CALLER = (0x01, 0x01, 0x03)  # permanent, by the service user: calling AE not recognized

log = structlog.get_logger(role="listener")


class Listener:
    def __init__(self, settings: Settings, ledger: Ledger, store: Store) -> None:
        self._settings, self._ledger, self._store = settings, ledger, store
        self._lock = threading.Lock()
        self._open: dict[Association, dict[str, int]] = {}  # images per study
        entity = application_entity(settings.ae_title)
        entity.maximum_associations = MAX_ASSOCIATIONS
        entity.add_supported_context(Verification)
        server = entity.start_server(
            (str(settings.host), settings.port),
            block=False,
            evt_handlers=[
                (evt.EVT_CONN_OPEN, no_delay),
                (evt.EVT_REQUESTED, self._on_requested),
                (evt.EVT_ACCEPTED, self._on_accepted),
                (evt.EVT_REJECTED, self._on_rejected),
                (evt.EVT_C_STORE, self._on_store),
                (evt.EVT_CONN_CLOSE, lambda event: self._forget(event.assoc)),
            ],
        )
        assert server and server.socket
        server.socket.listen(socket.SOMAXCONN)  # pynetdicom's backlog of 5 drops bursts
        self._server = server
        metrics.OPEN_ASSOCIATIONS.set_function(lambda: len(self._open))

    def run(self, stop: threading.Event) -> None:
        """Keep the studies of connected senders waiting; on `stop`, let those senders finish."""
        while not stop.wait(HOLD_SECONDS / 3):
            for association in [one for one in list(self._open) if not one.is_alive()]:
                self._forget(association)
            with self._lock:
                self._hold(self._connected_studies(), HOLD_SECONDS)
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
        data = event.encoded_dataset()
        try:
            instance = read_instance(lambda: data)
        except InvalidInstanceError as error:
            log.warning("image refused", reason=str(error), sender=event.assoc.requestor.ae_title)
            return _reply("invalid", CANNOT_UNDERSTAND, str(error))
        study = study_id(instance.study_uid)
        try:
            if self._ledger.is_own_object(instance.sop_uid):
                return _reply("own", SUCCESS)
            self._keep(event.assoc, study, instance)
        except Exception as error:
            log.error("cannot store an image", study=study, cause=describe(error))
            return _reply("error", OUT_OF_RESOURCES, "cannot store it now; send it again later")
        metrics.RECEIVED_BYTES.inc(len(data))
        return _reply("stored", SUCCESS)

    def _keep(self, association: Association, study: str, instance: Instance) -> None:
        key = self._store.put(study, instance.read())
        wait = max(self._settings.quiet_seconds, HOLD_SECONDS)
        self._ledger.add_image(study, instance.study_uid, instance.sop_uid, key, wait)
        with self._lock:
            counts = self._open.get(association, {})
            counts[study] = counts.get(study, 0) + 1

    def _forget(self, association: Association) -> None:
        with self._lock:
            counts = self._open.pop(association, {})
            self._hold(counts.keys() - self._connected_studies(), 0)
        for study, count in counts.items():
            log.info("received", study=study, images=count, sender=association.requestor.ae_title)

    def _connected_studies(self) -> set[str]:
        return {study for counts in self._open.values() for study in counts}

    def _hold(self, studies: set[str], seconds: float) -> None:
        settings = self._settings
        try:
            if studies:
                self._ledger.hold(studies, seconds, settings.quiet_seconds, settings.longest_wait)
        except Exception as error:
            log.warning("cannot change a study's wait", cause=describe(error))


def _reply(label: str, code: int, comment: str | None = None) -> Dataset:
    metrics.IMAGES.labels(label).inc()
    status = Dataset()
    status.Status = code
    if comment:
        status.ErrorComment = comment[:64]
    return status

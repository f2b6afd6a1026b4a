"""A bound on the memory that objects take while they arrive. pynetdicom has none."""

import threading
from dataclasses import dataclass

from pynetdicom import evt
from pynetdicom.association import Association

from pillion.intake import CANNOT_UNDERSTAND, OUT_OF_RESOURCES, RefusalError

LEAST_SHARED = 2**30


@dataclass
class _Arriving:
    size: int = 0
    refusal: RefusalError | None = None


class Buffers:
    """Past a limit the rest of an object is read and dropped, so that its sender gets an answer."""

    def __init__(self, largest: int) -> None:
        self._largest, self._shared = largest, max(largest, LEAST_SHARED)
        self._arriving: dict[Association, _Arriving] = {}
        self._lock = threading.Lock()

    def on_data(self, event: evt.Event) -> None:
        with self._lock:
            own = self._arriving.setdefault(event.assoc, _Arriving())
            own.size += len(event.data)
            if own.size > self._largest:
                limit = f"larger than the limit of {self._largest // 2**20} MB"
                own.refusal = RefusalError(CANNOT_UNDERSTAND, limit)
            elif sum(one.size for one in self._arriving.values() if not one.refusal) > self._shared:
                own.refusal = RefusalError(OUT_OF_RESOURCES, "busy; send it again later")
        if own.refusal and (message := event.assoc.dimse.message) and message.data_set:
            message.data_set.seek(0)
            message.data_set.truncate()

    def check(self, association: Association) -> None:
        if refusal := self._arriving.get(association, _Arriving()).refusal:
            raise refusal

    def release(self, association: Association) -> None:
        with self._lock:
            self._arriving.pop(association, None)

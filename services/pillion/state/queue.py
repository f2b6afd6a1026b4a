"""Queues of study ids. A message is only a wake-up: losing or repeating one does no harm."""

import heapq
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Protocol

from pillion.logs import SafeError

RETRY_SECONDS = (1, 2, 5, 10, 30)


class QueueError(SafeError):
    """The broker did not take part."""


class Queue(Protocol):
    def connect(self) -> None: ...

    def publish(self, task: str, study: str, delay: int = 0) -> None:
        """`delay` is 0 or one of RETRY_SECONDS."""

    def bury(self, task: str, study: str) -> None:
        """Put a job that was given up where operators look."""

    def is_empty(self, task: str) -> bool: ...

    def dead_letters(self) -> int:
        """As of the last `connect`: a scrape must not wait for a broker that hangs."""

    def is_ready(self) -> bool: ...

    def consume(self, task: str, handle: Callable[[str], None], stop: threading.Event) -> None:
        """Handle one message at a time, until `stop` is set and the one in hand is done."""

    def close(self) -> None: ...


class LocalQueue:
    """The queue of a single process. After a restart it is refilled from the ledger."""

    def __init__(self) -> None:
        self._messages: dict[str, list[tuple[float, str]]] = defaultdict(list)
        self._changed = threading.Condition()

    def connect(self) -> None:
        """There is nothing to connect to."""

    def publish(self, task: str, study: str, delay: int = 0) -> None:
        with self._changed:
            heapq.heappush(self._messages[task], (time.monotonic() + delay, study))
            self._changed.notify_all()

    def bury(self, task: str, study: str) -> None:
        """The ledger's record is all there is."""

    def is_empty(self, task: str) -> bool:
        with self._changed:
            messages = self._messages[task]
            return not messages or messages[0][0] > time.monotonic()

    def dead_letters(self) -> int:
        return 0

    def is_ready(self) -> bool:
        return True

    def consume(self, task: str, handle: Callable[[str], None], stop: threading.Event) -> None:
        while not stop.is_set():
            with self._changed:
                if self.is_empty(task):
                    self._changed.wait(0.1)
                    continue
                _, study = heapq.heappop(self._messages[task])
            handle(study)

    def close(self) -> None:
        """It holds nothing that needs closing."""

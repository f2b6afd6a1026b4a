"""Deleting the files of studies that have been done for the retention time."""

import re
import threading
import time
from dataclasses import dataclass
from itertools import islice

import structlog

from pillion import metrics
from pillion.logs import describe
from pillion.state.images import Images
from pillion.state.store import Store

CHECK_SECONDS = 60.0
STRAY_CHECK_SECONDS = 86_400.0

log = structlog.get_logger(role="listener")


@dataclass(frozen=True)
class Retention:
    images: Images
    store: Store
    seconds: float

    def run(self, stop: threading.Event) -> None:
        # Not at the start: a wrong or restored ledger would make every study look like a stray.
        strays_at = time.monotonic() + STRAY_CHECK_SECONDS
        while not stop.wait(min(CHECK_SECONDS, self.seconds)):
            try:
                while self.delete_expired() and not stop.is_set():
                    pass
                if time.monotonic() > strays_at:
                    strays_at += STRAY_CHECK_SECONDS
                    self.delete_strays()
            except Exception as error:
                log.warning("cannot delete old studies", cause=describe(error))

    def delete_expired(self) -> bool:
        """The ledger lets go first, so it never names a file that is gone."""
        expired = self.images.expired(self.seconds)
        for study, since in expired:
            if self.images.forget(study, since):
                self.store.delete_study(study, since + self.seconds / 2)  # clocks differ a little
                self.images.deleted(study, since)
                metrics.DELETED_STUDIES.inc()
                log.info("deleted after the retention time", study=study)
        return bool(expired)

    def delete_strays(self) -> None:
        """Files that were never acknowledged, because of a crash, and that nobody sent again."""
        before = time.time() - max(self.seconds, STRAY_CHECK_SECONDS)
        names = (name for name in self.store.studies() if re.fullmatch("[0-9a-f]{20}", name))
        while batch := set(islice(names, 500)):
            for study in batch - self.images.in_use(batch):
                self.store.delete_study(study, before)

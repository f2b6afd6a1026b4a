"""The truth about every study. Each method is one transaction, and is safe to repeat."""

import time
from collections.abc import Callable
from pathlib import Path

from pillion.state.database import Database
from pillion.state.history import History
from pillion.state.images import Images
from pillion.state.jobs import Jobs
from pillion.state.results import Results


class Ledger:
    def __init__(self, place: Path | str, clock: Callable[[], float] = time.time) -> None:
        self.database = Database(place)
        self.jobs = Jobs(self.database, clock)
        self.images = Images(self.database, self.jobs, clock)
        self.results = Results(self.database, self.jobs, clock)
        self.history = History(self.database)

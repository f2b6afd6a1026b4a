"""The truth about every study. Each method is one transaction, and is safe to repeat."""

import time
from collections.abc import Callable
from pathlib import Path

from pillion.state.accounts import Accounts
from pillion.state.audit import Audit
from pillion.state.cases import Cases
from pillion.state.comments import Comments
from pillion.state.database import Database
from pillion.state.history import History
from pillion.state.images import Images
from pillion.state.jobs import Jobs
from pillion.state.passes import Passes
from pillion.state.results import Results
from pillion.state.reviews import Reviews
from pillion.state.search import Search
from pillion.state.versions import Versions


class Ledger:
    def __init__(self, place: Path | str, clock: Callable[[], float] = time.time) -> None:
        self.database = Database(place)
        self.jobs = Jobs(self.database, clock)
        self.images = Images(self.database, self.jobs, clock)
        self.results = Results(self.database, self.jobs, clock)
        self.history = History(self.database)
        self.search = Search(self.database)
        self.reviews = Reviews(self.database, self.results, clock)
        self.comments = Comments(self.database, clock)
        self.accounts = Accounts(self.database, clock)
        self.passes = Passes(self.database, clock)
        self.audit = Audit(self.database, clock)
        self.cases = Cases(self.database, clock)
        self.versions = Versions(self.database, clock)

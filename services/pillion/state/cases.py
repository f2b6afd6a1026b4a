"""The site's training cases, and which of their patients are held out to judge a new model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import func, select, update

from pillion.state.audit import Entry, append
from pillion.state.database import Database, Rows
from pillion.state.jobs import Job, still_claimed
from pillion.state.tables import cases, jobs, studies

FOLDER = "cases"  # in the store, where retention does not look
HELD_OUT_OF = 4  # one patient in so many, beginning with the second


@dataclass(frozen=True)
class StoredCase:
    source: str
    analysis: str
    origin: str
    digest: str
    key: str | None


@dataclass(frozen=True)
class Cases:
    database: Database
    now: Callable[[], float]

    def all(self) -> Rows:
        kept = select(cases).where(cases.c.key.is_not(None))
        return self.database.rows(kept.order_by(cases.c.at, cases.c.study, cases.c.source))

    def of(self, study: str) -> list[StoredCase]:
        """With those that were dropped, so that they are not made again."""
        columns = [cases.c[name] for name in StoredCase.__dataclass_fields__]
        rows = self.database.rows(select(*columns).where(cases.c.study == study))
        return [StoredCase(**row._asdict()) for row in rows]

    def replace(self, study: str, new: Sequence[StoredCase], job: Job | None = None) -> list[str]:
        """Make these the study's cases. Gives the keys of the files that are now spare.

        A `job` that a later verdict has overtaken changes nothing.
        """
        before = self.of(study)
        with self.database.write("cases") as db:
            if job and not db.scalar(select(jobs.c.claim).where(still_claimed(job))):
                return [one.key for one in new if one.key and one not in before]
            patient = db.scalar(select(studies.c.patient).where(studies.c.id == study)) or study
            for case in (one for one in new if one not in before):
                # A patient stays on one side for good, or a later model would be judged on its own.
                kin = cases.c.analysis == case.analysis
                side = db.scalar(select(cases.c.held_out).where(kin, cases.c.patient == patient))
                if side is None:
                    count = db.execute(select(func.count(cases.c.patient.distinct())).where(kin))
                    side = count.scalar_one() % HELD_OUT_OF == 1
                row = vars(case) | {"patient": patient, "held_out": side, "at": self.now()}
                db.execute(self.database.upsert(cases, *row), row | {"study": study})
            gone = cases.c.source.not_in([one.source for one in new])
            db.execute(
                update(cases).where(cases.c.study == study, gone).values(key=None, digest="")
            )
        kept = {one.key for one in new}
        return [one.key for one in before if one.key and one.key not in kept]

    def drop(self, study: str, entry: Entry) -> list[str]:
        """Take a study's cases out of training. Gives the keys of their files."""
        keys = [one.key for one in self.of(study) if one.key]
        with self.database.write("cases") as db:
            db.execute(update(cases).where(cases.c.study == study).values(key=None))
            append(db, entry, self.now())
        return keys

"""Where studies are, for the people who look after them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

from pillion.state.database import Database, Rows
from pillion.state.jobs import STATE
from pillion.state.search import IS_WAITING
from pillion.state.states import State
from pillion.state.tables import alerts, deliveries, jobs, objects, results, reviews, studies


@dataclass(frozen=True)
class Details:
    results: Rows
    deliveries: Rows
    jobs: Rows
    alerts: Rows
    objects: Rows
    reviews: Rows


@dataclass(frozen=True)
class History:
    database: Database

    def state(self, study: str) -> State | None:
        with self.database.read() as db:
            state = db.scalar(STATE, {"study": study})
        return State(state) if state else None

    def count(self, *states: State) -> int:
        with self.database.read() as db:
            return db.execute(select(func.count()).where(studies.c.state.in_(states))).scalar_one()

    def studies(
        self, name: str | None = None, states: Sequence[State] = (), limit: int | None = None
    ) -> Rows:
        """The latest first. `name` is an id or an accession number."""
        query = select(studies).order_by(studies.c.last_image_at.desc()).limit(limit)
        if name:
            query = query.where((studies.c.id == name) | (studies.c.accession == name))
        if states:
            query = query.where(studies.c.state.in_(states))
        with self.database.read() as db:
            return db.execute(query).all()

    def named(self, ids: Sequence[str]) -> Rows:
        return self.database.rows(select(studies).where(studies.c.id.in_(ids)))

    def details(self, study: str) -> Details:
        own = results.c.study == study
        sent = select(objects.c.result, objects.c.kind, deliveries).select_from(deliveries)
        sent = sent.join(objects).join(results).where(own)
        queries = (
            select(results, IS_WAITING.label("waiting")).where(own).order_by(results.c.number),
            sent.order_by(deliveries.c.destination, objects.c.position),
            select(jobs).where(jobs.c.study == study).order_by(jobs.c.task),
            select(alerts).where(alerts.c.study == study).order_by(alerts.c.at),
            select(objects).join(results).where(own).order_by(objects.c.position),
            select(reviews).join(results).where(own).order_by(reviews.c.number),
        )
        with self.database.read() as db:
            return Details(*(db.execute(query).all() for query in queries))

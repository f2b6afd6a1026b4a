"""The images that were acknowledged, until their retention time is over."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, literal, select, update

from pillion.logs import SafeError
from pillion.state.database import Database
from pillion.state.jobs import Jobs
from pillion.state.search import findable
from pillion.state.states import ANALYZE, TRANSITIONS, Event
from pillion.state.tables import alerts, images, objects, results, studies

EXPIRED_AT_ONCE = 200

# Built once: these run for every image.
_STUDY = select(studies.c.state, studies.c.images).where(studies.c.id == bindparam("study"))
_SAME_UID = (
    select(images.c.study, images.c.key)
    .where(images.c.sop_uid == bindparam("uid"))
    .union_all(select(literal(""), objects.c.key).where(objects.c.sop_uid == bindparam("uid")))
)


class StudyFullError(SafeError):
    """The message fits an Error Comment."""


@dataclass(frozen=True)
class Filing:
    """What people know a study by."""

    accession: str | None = None
    patient: str | None = None  # the same for all of a patient's studies
    patient_id: str | None = None
    patient_name: str | None = None
    day: str | None = None
    description: str | None = None

    @property
    def columns(self) -> dict[str, str | None]:
        known_by = (self.patient_name, self.patient_id, self.accession)
        return vars(self) | {"words": findable(" ".join(filter(None, known_by)))}


@dataclass(frozen=True)
class Arrival:
    study: str
    study_uid: str
    sop_uid: str
    key: str
    lot: str | None = None
    filing: Filing = Filing()
    annotates: bool = False  # as a viewer's SEG does, with only a part of the study's details


@dataclass(frozen=True)
class Known:
    """What the ledger had under an arrival's SOP Instance UID."""

    own: bool = False  # it is one of Pillion's results, so it was not recorded
    replaced: str | None = None  # the key of the image that it stands in for
    elsewhere: tuple[str, ...] = ()  # the other studies that have it


@dataclass(frozen=True)
class Images:
    database: Database
    jobs: Jobs
    now: Callable[[], float]

    def add(self, image: Arrival, wait: float, most: int | None = None) -> Known:
        """Record a stored image, and analyze its study in `wait` seconds."""
        study, upsert = image.study, self.database.upsert
        with self.database.write(study) as db:
            keys = dict(db.execute(_SAME_UID, {"uid": image.sop_uid}).all())
            if "" in keys:
                return Known(own=True)
            state, count = db.execute(_STUDY, {"study": study}).first() or (None, 0)
            if (count := count + (study not in keys)) > (most or count) and study not in keys:
                raise StudyFullError(f"the study has more than {most:,} images")
            latest = {
                "state": TRANSITIONS[state, Event.IMAGE],
                "last_image_at": self.now(),
                "failure": None,
                "kept_since": None,
                "images": count,
            }
            filed = image.filing.columns
            first = {"id": study, "uid": image.study_uid, "first_image_at": self.now()}
            changed = latest if image.annotates else latest | filed
            db.execute(upsert(studies, *changed), first | latest | filed)
            row = {"study": study, "sop_uid": image.sop_uid, "key": image.key, "lot": image.lot}
            db.execute(upsert(images, "key", "lot"), row)
            self.jobs.schedule(db, ANALYZE, study, self.now() + wait)
        return Known(False, keys.get(study), tuple(keys.keys() - {study}))

    def lots(self, study: str) -> list[list[str]]:
        """The keys of a study's images. Those in one list are routed alike."""
        query = select(images.c.lot, images.c.key).where(images.c.study == study)
        lots: dict[str, list[str]] = {}
        with self.database.read() as db:
            for lot, key in db.execute(query.order_by(images.c.sop_uid)):
                lots.setdefault(lot or key, []).append(key)
        return list(lots.values())

    def alert(self, study: str, text: str) -> None:
        row = {"study": study, "text": text, "at": self.now()}
        with self.database.write(study) as db:
            db.execute(self.database.upsert(alerts, "at"), row)

    # Retention

    def expired(self, seconds: float) -> list[tuple[str, float]]:
        """Some studies that have been done for this long, each with the time since when."""
        query = select(studies.c.id, studies.c.kept_since)
        query = query.where(studies.c.kept_since < self.now() - seconds).limit(EXPIRED_AT_ONCE)
        with self.database.read() as db:
            return [(study, since) for study, since in db.execute(query)]

    def forget(self, study: str, since: float) -> bool:
        """Stop referring to its files, unless an image has come meanwhile."""
        still = (studies.c.id == study) & (studies.c.kept_since == since)
        with self.database.write(study) as db:
            if not db.execute(update(studies).where(still).values(images=0)).rowcount:
                return False
            db.execute(delete(images).where(images.c.study == study))
            own = objects.c.result.in_(select(results.c.number).where(results.c.study == study))
            db.execute(update(objects).where(own).values(key=""))
            db.execute(update(results).where(results.c.study == study).values(files=None))
            return True

    def deleted(self, study: str, since: float) -> None:
        still = (studies.c.id == study) & (studies.c.kept_since == since)
        with self.database.write(study) as db:
            db.execute(update(studies).where(still).values(kept_since=None))

    def in_use(self, ids: Collection[str]) -> set[str]:
        """Those of these studies that the ledger has files of."""
        query = select(studies.c.id).where(studies.c.id.in_(ids) & (studies.c.images > 0))
        with self.database.read() as db:
            return set(db.scalars(query))

"""The life of a study: every state, and every way between them."""

from enum import StrEnum, auto

from pillion.config.settings import PACS


class State(StrEnum):
    RECEIVING = auto()
    ANALYZING = auto()
    DELIVERING = auto()
    DONE = auto()
    FAILED = auto()


UNFINISHED = (State.RECEIVING, State.ANALYZING, State.DELIVERING)


class Event(StrEnum):
    IMAGE = auto()  # or a person's retry
    START = auto()
    WAIT = auto()  # for missing slices, the worker or a retry
    ANALYZED = auto()
    REVIEWED = auto()
    SETTLED = auto()  # no job is left
    GAVE_UP = auto()  # no job is left, and an analysis failed


TRANSITIONS: dict[tuple[State | None, Event], State] = {
    (None, Event.IMAGE): State.RECEIVING,
    **{(state, Event.IMAGE): State.RECEIVING for state in State},
    (State.RECEIVING, Event.START): State.ANALYZING,
    (State.ANALYZING, Event.START): State.ANALYZING,  # after a crash
    (State.ANALYZING, Event.WAIT): State.RECEIVING,
    (State.ANALYZING, Event.ANALYZED): State.DELIVERING,
    (State.DELIVERING, Event.REVIEWED): State.DELIVERING,
    (State.DONE, Event.REVIEWED): State.DELIVERING,
    (State.FAILED, Event.REVIEWED): State.DELIVERING,  # another analysis of it has a result
    (State.DELIVERING, Event.SETTLED): State.DONE,
    (State.DELIVERING, Event.GAVE_UP): State.FAILED,
    (State.FAILED, Event.GAVE_UP): State.FAILED,  # in format 1, it could fail before its delivery
}

# The kinds of job, each with a queue of its own. Every destination is one, so none delays another.
ANALYZE, LEARN = "analyze", "learn"


def delivery_task(destination: str) -> str:
    return "deliver" if destination == PACS else f"deliver.{destination}"


class Delivery(StrEnum):
    HELD = auto()  # until a review
    PENDING = auto()
    DELIVERED = auto()
    REFUSED = auto()
    SUPERSEDED = auto()  # by a revision or a review, before it had left
    ABANDONED = auto()  # by an administrator

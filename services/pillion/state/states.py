"""The life of a study: every state, and every way between them."""

from enum import StrEnum, auto


class State(StrEnum):
    RECEIVING = auto()
    ANALYZING = auto()
    DELIVERING = auto()
    DONE = auto()
    FAILED = auto()


class Event(StrEnum):
    IMAGE = auto()
    START = auto()
    WAIT = auto()  # for missing slices, the worker or a retry
    ANALYZED = auto()
    GIVE_UP = auto()
    DELIVERED = auto()  # nothing is left to send


TRANSITIONS: dict[tuple[State | None, Event], State] = {
    (None, Event.IMAGE): State.RECEIVING,
    **{(state, Event.IMAGE): State.RECEIVING for state in State},
    (State.RECEIVING, Event.START): State.ANALYZING,
    (State.ANALYZING, Event.START): State.ANALYZING,  # after a crash
    (State.ANALYZING, Event.WAIT): State.RECEIVING,
    (State.ANALYZING, Event.ANALYZED): State.DELIVERING,
    (State.ANALYZING, Event.GIVE_UP): State.FAILED,
    # An earlier revision can reach the PACS while the study is in any state.
    **{(state, Event.DELIVERED): state for state in State},
    (State.DELIVERING, Event.DELIVERED): State.DONE,
}


class Task(StrEnum):
    """The kinds of job, each with a queue of its own."""

    ANALYZE = auto()
    DELIVER = auto()


class Delivery(StrEnum):
    PENDING = auto()
    DELIVERED = auto()
    REFUSED = auto()

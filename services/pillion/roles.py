from enum import StrEnum, auto


class Role(StrEnum):
    LISTENER = auto()
    ANALYZER = auto()
    WORKER = auto()
    SENDER = auto()

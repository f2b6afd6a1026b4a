"""What a process does, and what a person may do."""

from enum import StrEnum, auto


class Role(StrEnum):
    LISTENER = auto()
    ANALYZER = auto()
    WORKER = auto()
    SENDER = auto()
    CONSOLE = auto()


class UserRole(StrEnum):
    ADMINISTRATOR = auto()
    RADIOLOGIST = auto()  # or a pathologist
    REFERRER = auto()  # a referring physician
    OPERATOR = auto()

"""JSON log lines that carry a study's id and never a patient's identity."""

import hashlib
import logging
import traceback
import warnings
from pathlib import Path

import structlog


def study_id(study_uid: str) -> str:
    """The name of a study in logs, messages, file names and requests to a worker."""
    return hashlib.sha256(study_uid.encode()).hexdigest()[:20]


def configure_logs(level: str) -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(),
    )
    # The DICOM libraries quote header values in their own logs and warnings.
    logging.disable()
    warnings.simplefilter("ignore")


class SafeError(Exception):
    """An error whose message we wrote ourselves, and so can be logged."""


def describe(error: BaseException) -> str:
    """What went wrong and where, leaving out a message that might quote a header."""
    if isinstance(error, SafeError):
        return str(error)
    cause = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        cause += f" ({error.strerror})"
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if Path(frame.filename).is_relative_to(Path(__file__).parent)]
    places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in ours[-2:] + frames[-1:]]
    return f"{cause} at {' > '.join(dict.fromkeys(places))}"

"""Whose study it is: copied from the source, with what is malformed left empty."""

import copy
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import date, time

from pydicom import Dataset
from pydicom.valuerep import TM

from pillion.dicom.attributes import text, values

_REQUIRED = ("PatientName", "PatientID", "AccessionNumber", "StudyID", "ReferringPhysicianName")
_OPTIONAL = (
    "IssuerOfPatientID",
    "StudyDescription",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
)
_SEQUENCES = (
    "IssuerOfPatientIDQualifiersSequence",
    "IssuerOfAccessionNumberSequence",
    "DeidentificationMethodCodeSequence",
)
_UNITS_IN_A_YEAR = {"D": 365.25, "W": 52.18, "M": 12, "Y": 1}


def identity(source: Dataset) -> Dataset:
    """The patient and study attributes of a result."""
    own = Dataset()
    own.SpecificCharacterSet = "ISO_IR 192"  # UTF-8 holds any name
    own.StudyInstanceUID = text(source, "StudyInstanceUID")
    for keyword in _REQUIRED + _OPTIONAL:
        if text(source, keyword) or keyword in _REQUIRED:
            setattr(own, keyword, "\\".join(map(str, values(source, keyword))))
    for keyword in _SEQUENCES:
        if items := source.get(keyword):
            for item in items:
                item.decode()
            setattr(own, keyword, copy.deepcopy(list(items)))
    for keyword in ("PatientBirthDate", "StudyDate"):
        day = read_date(source, keyword)
        setattr(own, keyword, day.isoformat().replace("-", "") if day else "")
    own.StudyTime = str(_read_time(source, "StudyTime") or "")
    sex = text(source, "PatientSex").upper()
    own.PatientSex = sex if sex in ("M", "F", "O") else ""
    return own


def is_one_patient(sources: Sequence[Dataset]) -> bool:
    """Systems spell a name in their own ways, so names count only where nothing else settles it."""

    def stated(read: Callable[[Dataset], object]) -> set[object]:
        return {value for source in sources if (value := read(source))}

    if len({text(source, "PatientID") or _plain_name(source) for source in sources}) > 1:
        return False
    births = stated(lambda source: read_date(source, "PatientBirthDate"))
    families = stated(lambda source: re.split(r"[\^=, ]", _plain_name(source))[0])
    born_alike = all(read_date(source, "PatientBirthDate") for source in sources)
    issuers = stated(issuer)
    return len(births) <= 1 and len(issuers) <= 1 and (len(families) <= 1 or born_alike)


def issuer(source: Dataset) -> str:
    return text(source, "IssuerOfPatientID")


def filing_details(source: Dataset) -> list[str]:
    """What a PACS files a result under. When any of it is corrected, the result must follow."""
    keywords = (
        "StudyInstanceUID",
        "PatientID",
        "PatientBirthDate",
        "PatientSex",
        "AccessionNumber",
    )
    return [_plain_name(source), *(text(source, keyword) for keyword in keywords)]


def _plain_name(source: Dataset) -> str:
    return text(source, "PatientName").rstrip("^= ").casefold()


def printed_names(source: Dataset) -> list[str]:
    """The name in each of its scripts. East Asian ones put the family first."""
    names = []
    for group in text(source, "PatientName").split("="):
        family, given, middle, *_ = [*group.split("^"), "", ""]
        east_asian = any(unicodedata.east_asian_width(letter) in "WH" for letter in family)
        parts = (family, given, middle) if east_asian else (given, middle, family)
        names.append(" ".join(filter(None, parts)))
    return [name for name in dict.fromkeys(names) if name]


def age_in_years(source: Dataset) -> float | None:
    # An age of zero, or birth on the day of the study, is what anonymizers write.
    stated = re.fullmatch(r"0*([1-9]\d*)([DWMY]?)", text(source, "PatientAge").upper())
    if stated:
        return int(stated[1]) / _UNITS_IN_A_YEAR[stated[2] or "Y"]
    born = read_date(source, "PatientBirthDate")
    days = (
        read_date(source, f"{event}Date") for event in ("Study", "Series", "Acquisition", "Content")
    )
    scanned = next(filter(None, days), None)
    if born and scanned and born < scanned:
        return scanned.year - born.year - ((scanned.month, scanned.day) < (born.month, born.day))
    return None


def is_human(source: Dataset) -> bool:
    species = text(source, "PatientSpeciesDescription")
    quadruped = text(source, "AnatomicalOrientationType") == "QUADRUPED"
    return bool(re.search(r"homo|human|^$", species, re.IGNORECASE)) and not quadruped


def read_date(source: Dataset, keyword: str) -> date | None:
    try:
        return date.fromisoformat(text(source, keyword).replace(".", ""))
    except ValueError:
        return None


def _read_time(source: Dataset, keyword: str) -> time | None:
    try:
        return TM(text(source, keyword).replace(":", ""))
    except ValueError:
        return None

"""A header's values, read so that a missing or malformed one spoils only itself."""

import math
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue


def text(dataset: Dataset, keyword: str) -> str:
    """An attribute's values, joined by spaces."""
    return " ".join(str(value) for value in values(dataset, keyword)).strip()


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """An attribute's values; none if it is absent or any of them is not a finite number."""
    try:
        found = [float(value) for value in values(dataset, keyword)]
    except (TypeError, ValueError):
        return []
    return found if all(map(math.isfinite, found)) else []


def coded(dataset: Dataset, sequence: str) -> list[str]:
    """The value and the meaning of each code in a sequence."""
    items = dataset.get(sequence) or []
    return [text(item, keyword) for item in items for keyword in ("CodeValue", "CodeMeaning")]


def frame_count(header: Dataset) -> int:
    return int(max([1, *numbers(header, "NumberOfFrames")]))


def frame_item(header: Dataset, frame: int, sequence: str) -> Dataset:
    """Where a frame's attributes are: its functional group, the shared one, or the header."""
    own = (header.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    for groups in (*own, *(header.get("SharedFunctionalGroupsSequence") or [])):
        if items := groups.get(sequence):
            item: Dataset = items[0]
            return item
    return header


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """An attribute's values; none if it is absent or unreadable."""
    try:
        value = dataset.get(keyword)
    except Exception:  # values are decoded on first use, and a bad one spoils only itself
        return []
    if isinstance(value, MultiValue | list):
        return list(value)
    return [] if value is None else [value]

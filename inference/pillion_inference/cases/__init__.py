"""Labelled cases, from a folder with a `cases.csv` or a Decathlon `dataset.json`."""

from collections.abc import Iterator
from pathlib import Path

from pillion_inference.cases import decathlon, mosaics, pictures
from pillion_inference.cases.case import Case
from pillion_inference.cases.tables import read_rows


def read_cases(folder: Path, split: str) -> Iterator[Case]:
    """One case at a time: a site's full-size pictures need not fit in memory together."""
    if (folder / decathlon.INDEX).exists():
        yield from decathlon.read_cases(folder, split)
        return
    kind = pictures if "image" in next(read_rows(folder, None), {"image": ""}) else mosaics
    for row in read_rows(folder, split, kind.COLUMNS):
        # Findings other than masses are neither what is looked for nor clearly normal.
        if row.get("has_mass") != "0":
            yield kind.read_case(folder, row)

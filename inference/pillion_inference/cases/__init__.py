"""Labelled cases, from a folder with a `cases.csv` or a Decathlon `dataset.json`."""

import csv
from collections.abc import Iterator
from pathlib import Path

from pillion_inference.cases import decathlon, mosaics, pictures
from pillion_inference.cases.case import Case


def read_cases(folder: Path, split: str) -> Iterator[Case]:
    """One case at a time: a site's full-size pictures need not fit in memory together."""
    if (folder / decathlon.INDEX).exists():
        yield from decathlon.read_cases(folder, split)
        return
    with (folder / "cases.csv").open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file, restval="")
        columns = table.fieldnames or []
        kind = pictures if "image" in columns else mosaics
        if missing := [name for name in kind.COLUMNS if name not in columns]:
            raise ValueError(f"{file.name} needs the comma-separated columns {', '.join(missing)}")
        for row in table:
            # Findings other than masses are neither what is looked for nor clearly normal.
            if row["split"].strip().lower() == split and row.get("has_mass") != "0":
                yield kind.read_case(folder, row)

"""The rows of a `cases.csv`."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

Row = dict[str, str]
SYNONYMS = {"case": "case_id", "patient_id": "patient"}


def read_rows(folder: Path, split: str | None, columns: Sequence[str] = ()) -> Iterator[Row]:
    """Those of one split, or all."""
    with (folder / "cases.csv").open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file, restval="")
        table.fieldnames = [SYNONYMS.get(name, name) for name in table.fieldnames or []]
        if missing := [name for name in ("split", *columns) if name not in table.fieldnames]:
            raise ValueError(f"{file.name} needs the comma-separated columns {', '.join(missing)}")
        yield from (row for row in table if split in (None, row["split"].strip().lower()))

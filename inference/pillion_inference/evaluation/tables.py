"""What every evaluation gives, and the forms that it is written in."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Estimate = tuple[float, float, float]  # a figure and its 95% interval


@dataclass(frozen=True)
class Evaluation:
    model: str
    cases: int
    figures: Mapping[str, object]
    markdown: str


def require_cases(cases: Sequence[object], data: Path, split: str) -> None:
    if not cases:
        raise ValueError(f"no case of {data} has the split {split!r}")


def markdown_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def estimates_table(figures: Mapping[str, Estimate]) -> str:
    rows = (
        (name, f"{mean:.3f}", f"{low:.3f} to {high:.3f}")
        for name, (mean, low, high) in figures.items()
    )
    return markdown_table(("Figure", "Mean", "95% interval"), rows)


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    def inert(cell: object) -> object:
        """A spreadsheet would run a name such as "=1+1"."""
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(inert, row) for row in rows)

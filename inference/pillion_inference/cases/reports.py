"""Case tables of written reports, with their coded terms and their picture where there is one."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pillion_inference.captioning.words import Term, tokenize
from pillion_inference.cases.tables import read_rows


@dataclass(frozen=True)
class Report:
    name: str
    patient: str
    sections: dict[str, list[str]]  # none is empty
    terms: list[Term]
    normal: bool
    picture: Path | None  # frontal


def read_reports(folder: Path, split: str) -> Iterator[Report]:
    """A report with several pictures has several rows."""
    rows = sorted(
        read_rows(folder, split, ("case_id", "findings")), key=lambda r: r.get("view") != "lateral"
    )
    for name, row in {row["case_id"]: row for row in rows}.items():
        texts = {
            "findings": row["findings"] or row.get("clinical_notes", ""),
            "impression": row.get("impression", ""),
        }
        coded = (row.get("mesh") or row.get("problems", "")).lower().split(";")
        frontal = row.get("image") and row.get("view") != "lateral"
        if sections := {key: words for key, text in texts.items() if (words := tokenize(text))}:
            yield Report(
                name,
                row.get("patient") or name,
                sections,
                [tuple(map(str.strip, term.split("/"))) for term in coded if term.strip()],
                row.get("normal") == "1",
                folder / row["image"] if frontal else None,
            )

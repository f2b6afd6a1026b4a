"""Labelled cases from a folder with a `cases.csv` and one mosaic picture per volume."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pillion_inference.resampling import Grid

TILES_ACROSS = 8
SHAPE_COLUMNS = ("slices", "rows", "cols")
SPACING_COLUMNS = ("dz_mm", "dy_mm", "dx_mm")
COLUMNS = ("case_id", "split", *SHAPE_COLUMNS, *SPACING_COLUMNS, "axes", "label_voxels")


@dataclass(frozen=True)
class Case:
    name: str
    grid: Grid
    flair: NDArray[np.uint8]
    tumor: NDArray[np.bool_]

    def dice(self, mask: NDArray[np.bool_]) -> float:
        """Overlap with the label; 1 when both are empty."""
        total = int(mask.sum() + self.tumor.sum())
        return 2 * int((mask & self.tumor).sum()) / total if total else 1.0


def read_cases(folder: Path, split: str) -> list[Case]:
    with (folder / "cases.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = csv.DictReader(table)
        if missing := [name for name in COLUMNS if name not in (rows.fieldnames or [])]:
            raise ValueError(f"{table.name} needs the comma-separated columns {', '.join(missing)}")
        return [_read_case(folder, row) for row in rows if row["split"].strip().lower() == split]


def _read_case(folder: Path, row: dict[str, str]) -> Case:
    name = row["case_id"]
    if row["axes"] != "SPL":
        raise ValueError(f"{name}: axes must be SPL, not {row['axes']}")
    shape = tuple(int(row[key]) for key in SHAPE_COLUMNS)
    affine = np.eye(4)
    affine[:3, :3] = np.diag([float(row[key]) for key in SPACING_COLUMNS])[::-1]
    flair = _read_mosaic(folder / f"{name}_flair.webp", shape)
    if int(row["label_voxels"]):
        tumor = _read_mosaic(folder / f"{name}_label.png", shape) > 0
    else:
        tumor = np.zeros(shape, bool)
    return Case(name, Grid(shape, affine), flair, tumor)


def _read_mosaic(path: Path, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    slices, rows, columns = shape
    with Image.open(path) as picture:
        tiles = np.array(picture.convert("L")).reshape(-1, rows, TILES_ACROSS, columns)
    return tiles.swapaxes(1, 2).reshape(-1, rows, columns)[:slices]

"""Case tables whose volumes are mosaics of slices."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pillion_inference.analyses import CORE, EDEMA, ENHANCING
from pillion_inference.analyses.sequences import SEQUENCES
from pillion_inference.cases.case import Case
from pillion_inference.resampling import Grid

TILES_ACROSS = 8
SHAPE_COLUMNS = ("slices", "rows", "cols")
SPACING_COLUMNS = ("dz_mm", "dy_mm", "dx_mm")
COLUMNS = ("case_id", "split", *SHAPE_COLUMNS, *SPACING_COLUMNS, "axes", "label_voxels")
BRATS_LABELS = {1: CORE, 2: EDEMA, 4: ENHANCING}


def read_case(folder: Path, row: dict[str, str]) -> Case:
    name = row["case_id"]
    if row["axes"] != "SPL":
        raise ValueError(f"{name}: axes must be SPL, not {row['axes']}")
    shape = tuple(int(row[key]) for key in SHAPE_COLUMNS)
    affine = np.eye(4)
    affine[:3, :3] = np.diag([float(row[key]) for key in SPACING_COLUMNS])[::-1]
    paths = {sequence: folder / f"{name}_{sequence}.webp" for sequence in SEQUENCES}
    labels = np.zeros(shape, np.uint8)
    if int(row["label_voxels"]):
        stored = _read_mosaic(folder / f"{name}_label.png", shape)
        labels[stored > 0] = EDEMA
        if (stored > 1).any():
            for value, part in BRATS_LABELS.items():
                labels[stored == value] = part
    return Case(
        name,
        row.get("patient_id") or name,
        Grid(shape, affine),
        {
            sequence: _read_mosaic(path, shape)
            for sequence, path in paths.items()
            if sequence == "flair" or path.exists()
        },
        labels,
    )


def _read_mosaic(path: Path, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    slices, rows, columns = shape
    with Image.open(path) as picture:
        tiles = np.array(picture.convert("L")).reshape(-1, rows, TILES_ACROSS, columns)
    return tiles.swapaxes(1, 2).reshape(-1, rows, columns)[:slices]

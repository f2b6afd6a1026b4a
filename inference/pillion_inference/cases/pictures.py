"""Case tables of 2D pictures, with masks or boxes."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from pillion_inference.cases.case import PICTURE, Case
from pillion_inference.resampling import Grid

COLUMNS = ("case_id", "split", "image", "mask")


def read_case(folder: Path, row: dict[str, str]) -> Case:
    image = read_picture(folder / row["image"], color=False).numpy()
    if row["mask"]:
        mask = read_picture(folder / row["mask"], color=False).numpy() > 0
        if mask.shape != image.shape:
            raise ValueError(f"{row['case_id']}: the mask and the image differ in size")
    else:
        mask = np.zeros(image.shape, bool)
        rows, columns = np.arange(image.shape[1])[:, None], np.arange(image.shape[2])
        for box in filter(None, row.get("boxes", "").split(";")):
            left, top, right, bottom = map(float, box.split())
            across = (2 * columns + 1 - left - right) / (right - left)
            down = (2 * rows + 1 - top - bottom) / (bottom - top)
            mask |= across**2 + down**2 <= 1
    spacing = float(row.get("pixel_spacing_mm") or 1)
    return Case(
        row["case_id"],
        row.get("patient") or row["case_id"],
        Grid(image.shape, np.diag([1, spacing, spacing, 1])),
        {PICTURE: image},
        mask.astype(np.uint8),
        outlined=not mask.any() or bool(row["mask"] and row.get("label_kind") != "circle"),
        calibrated=bool(row.get("pixel_spacing_mm")),
        colors=read_picture(folder / row["image"], color=True),
    )


def read_picture(path: Path, *, color: bool) -> Tensor:
    with Image.open(path) as file:
        values = np.atleast_3d(np.array(file.convert("RGB" if color else "F"), np.float32))
    return torch.from_numpy(values).permute(2, 0, 1)

"""Case tables of 2D pictures with classes, and with masks or boxes where there are any."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from pillion_inference.cases.pictures import read_picture
from pillion_inference.cases.tables import Row, read_rows
from pillion_inference.models.classifiers import ClassifierRecipe

LESION = "lesion"  # the region of no particular class


@dataclass(frozen=True)
class Classified:
    name: str
    patient: str
    picture: Tensor  # channel, row, column
    classes: frozenset[str]
    regions: dict[str, Tensor]  # by class, or LESION


def read_classified(folder: Path, split: str | None, *, color: bool) -> Iterator[Classified]:
    for row in read_rows(folder, split, ("case_id", "image")):
        if row["image"] and row.get("view") != "lateral":
            picture = read_picture(folder / row["image"], color=color)
            names = row.get("problems", row.get("label", "")).split(";")
            yield Classified(
                row["case_id"],
                row.get("patient") or row["case_id"],
                picture,
                frozenset(name.strip().lower() for name in names) - {""},
                _regions(folder, row, picture.shape[1:]),
            )


def truth_of(case: Classified, recipe: ClassifierRecipe) -> Tensor | None:
    """None for a picture that has none of the exclusive classes."""
    if unknown := case.classes - {*recipe.classes, *recipe.ignored}:
        raise ValueError(f"{case.name}: the recipe has no class {', '.join(sorted(unknown))}")
    truth = torch.tensor([name in case.classes for name in recipe.classes]).float()
    return None if recipe.exclusive and truth.sum() != 1 else truth


def _regions(folder: Path, row: Row, shape: torch.Size) -> dict[str, Tensor]:
    def ellipse(x: float, y: float, width: float, height: float) -> Tensor:
        down, across = ((torch.arange(size) + 0.5) / size for size in shape)
        return ((across - x) / width).square() + ((down[:, None] - y) / height).square() <= 0.25

    regions: dict[str, Tensor] = {}
    if row.get("mask"):
        regions[LESION] = read_picture(folder / row["mask"], color=False)[0] > 0
        if regions[LESION].shape != shape:
            raise ValueError(f"{row['case_id']}: the mask and the image differ in size")
    elif row.get("box_cx_cy_w_h"):
        regions[LESION] = ellipse(*map(float, row["box_cx_cy_w_h"].split()))
    for box in filter(None, row.get("boxes", "").split(";")):
        name, *numbers = box.lower().split()
        left, top, width, height = map(float, numbers)
        own = ellipse(left + width / 2, top + height / 2, width, height)
        regions[name] = own | regions.get(name, own)
    return regions

"""NIfTI folders in the layout of the Medical Segmentation Decathlon."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import torch
from numpy.typing import NDArray

from pillion_inference.analyses import CORE, EDEMA, ENHANCING
from pillion_inference.cases.case import PICTURE, Case
from pillion_inference.resampling import Grid

INDEX = "dataset.json"
VAL_SHARE = 0.2
COLORS = ["red", "green", "blue"]
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
# The first that matches a name wins.
SEQUENCES = {"flair": "flair", "t1c": r"t1.?(c|gd)", "t1": "t1", "t2": "t2"}
PARTS = {CORE: r"non.?enhanc|necro|core", ENHANCING: "enhanc", EDEMA: ""}


def read_cases(folder: Path, split: str) -> Iterator[Case]:
    """`validation` lists the val cases. Without it, they are a fifth of `training`, by name."""
    index = json.loads((folder / INDEX).read_bytes())
    try:
        entries = index["training"]
        if "validation" in index:
            entries = {"train": entries, "val": index["validation"]}.get(split, [])
        else:
            ranked = sorted(entries, key=lambda one: hashlib.sha256(_name(one).encode()).digest())
            cut = round(VAL_SHARE * len(ranked))
            entries = {"val": ranked[:cut], "train": ranked[cut:]}.get(split, [])
        channels = [index["modality"][str(n)] for n in range(len(index["modality"]))]
        parts = {int(value): _match(PARTS, name) for value, name in index["labels"].items()}
        files = [(one, folder / one["image"], folder / one["label"]) for one in entries]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{folder / INDEX} needs `modality`, `labels` by value, and `training` with an "
            f"`image` and a `label` for each case ({error!r})"
        ) from None
    for entry, image_file, label_file in files:
        name = _name(entry)
        (images, grid), (stored, label_grid) = _read(image_file), _read(label_file)
        if grid.shape != label_grid.shape or not np.allclose(
            grid.affine, label_grid.affine, atol=0.05
        ):
            raise ValueError(f"{name}: the label is not on the image's grid")
        if len(images) != len(channels):
            raise ValueError(f"{name} has {len(images)} channels, and `modality` {len(channels)}")
        stored = stored[0].round()
        if unknown := set(np.unique(stored).astype(int).tolist()) - set(parts) - {0}:
            raise ValueError(f"{name} has the labels {sorted(unknown)}, which `labels` lacks")
        labels = np.zeros(grid.shape, np.uint8)
        for value in filter(None, parts):
            labels[stored == value] = parts[value]
        planar = grid.shape[0] == 1
        names = [PICTURE] if planar else [_match(SEQUENCES, one) for one in channels]
        named = {one: image for one, image in zip(names, images, strict=False) if one}
        colors = torch.from_numpy(images[:, 0]) if planar and channels == COLORS else None
        yield Case(
            name,
            entry.get("patient", name),
            grid,
            named if colors is None else {PICTURE: images.mean(axis=0)},
            labels,
            calibrated=not planar or any(grid.spacing[1:] != 1),
            colors=colors,
        )


def _name(entry: dict[str, str]) -> str:
    return Path(entry["image"]).name.removesuffix(".gz").removesuffix(".nii")


def _match(patterns: dict[Any, str], name: str) -> Any:
    return next((key for key, one in patterns.items() if re.search(one, name, re.IGNORECASE)), None)


def _read(path: Path) -> tuple[NDArray[np.float32], Grid]:
    """As (channel, slice, row, column)."""
    try:
        image = nibabel.load(path)
        assert isinstance(image, nibabel.Nifti1Image)
        values = np.nan_to_num(image.get_fdata(dtype=np.float32))
    except (nibabel.filebasedimages.ImageFileError, EOFError, AssertionError):
        raise ValueError(f"{path} is not a whole NIfTI file") from None
    values = np.ascontiguousarray(values.reshape(*(*values.shape, 1)[:3], -1).T)
    return values, Grid(values.shape[1:], RAS_TO_LPS @ image.affine[:, [2, 1, 0, 3]])

"""One training case as it is stored, and all of them as NIfTI sets without identifiers."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import nibabel
import numpy as np
from numpy.typing import NDArray

from pillion.config import ConfigError
from pillion.state.audit import Entry
from pillion.state.ledger import Ledger
from pillion.state.store import Store

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
INDEX = "dataset.json"


@dataclass(frozen=True)
class TrainingCase:
    voxels: NDArray[np.float32]  # as the worker gets them
    mask: NDArray[np.bool_]
    affine: NDArray[np.float64]
    color: bool

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.voxels.tobytes() + self.mask.tobytes()).hexdigest()

    def encode(self) -> bytes:
        parts = {"voxels": self.voxels, "mask": self.mask, "affine": self.affine}
        np.savez_compressed(file := BytesIO(), allow_pickle=False, color=self.color, **parts)
        return file.getvalue()

    @classmethod
    def decode(cls, data: bytes) -> Self:
        with np.load(BytesIO(data)) as parts:
            return cls(parts["voxels"], parts["mask"], parts["affine"], bool(parts["color"]))


def export(ledger: Ledger, store: Store, out: Path) -> dict[str, tuple[int, int]]:
    """A Decathlon folder for each analysis. Gives its numbers of train and of held-out cases."""
    if not (rows := ledger.cases.all()):
        raise ConfigError(
            "there is no training case yet. With `learning: true`, results that are accepted "
            "unedited become cases, and so do corrected SEGs that the PACS forwards"
        )
    if out.exists() and any(out.iterdir()):  # a case that was dropped since must not linger
        raise ConfigError(f"{out} is not empty; export into a new folder")
    ledger.audit.record(*(Entry.of_command("export training case", one.study) for one in rows))
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    sets: dict[str, dict[str, Any]] = defaultdict(lambda: {"training": [], "validation": []})
    patients: dict[str, int] = {}
    for number, row in enumerate(rows, start=1):
        case, index = TrainingCase.decode(store.get(row.key)), sets[row.analysis]
        entry: dict[str, str] = {
            "image": f"imagesTr/case_{number:04}.nii.gz",
            "label": f"labelsTr/case_{number:04}.nii.gz",
            "patient": f"patient_{patients.setdefault(row.patient, len(patients) + 1):04}",
            "origin": row.origin,
        }
        voxels = case.voxels[:, None] if case.color else case.voxels
        _write(out / row.analysis / entry["image"], voxels, case.affine)
        _write(out / row.analysis / entry["label"], case.mask.astype(np.uint8), case.affine)
        index["validation" if row.held_out else "training"].append(entry)
        gray = "FLAIR" if row.analysis == "brain" else row.analysis
        index["modality"] = dict(enumerate(["red", "green", "blue"] if case.color else [gray]))
    for analysis, index in sets.items():
        described = {"name": analysis, "labels": {0: "background", 1: "lesion"}} | index
        (out / analysis / INDEX).write_text(json.dumps(described, indent=2) + "\n")
    return {name: (len(one["training"]), len(one["validation"])) for name, one in sets.items()}


def _write(file: Path, values: NDArray[Any], affine: NDArray[np.float64]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(values.T, LPS_TO_RAS @ affine[:, [2, 1, 0, 3]])
    image.header.set_xyzt_units("mm")
    nibabel.save(image, file)

"""A site's own model as one ZIP file, which the gateway keeps and sends with each job.

As a process, `MODEL ARCHIVE` checks and packs a folder, and prints what it is as JSON.
"""

import json
import sys
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import torch
import yaml
from safetensors import SafetensorError

from pillion_inference.analyses.catalog import analysis_of
from pillion_inference.models.folders import COMPARISON, RECIPE, RESEMBLANCE, WEIGHTS, kind_of
from pillion_inference.models.outliners import DETECTOR, FLAIR_CHECK, load_model

FILES = (RECIPE, WEIGHTS, DETECTOR, FLAIR_CHECK, RESEMBLANCE)


def unpack(archive: bytes) -> Path:
    return Path(_unpacked(archive).name)


@cache
def _unpacked(archive: bytes) -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="pillion-model-")
    try:
        with ZipFile(BytesIO(archive)) as opened:
            opened.extractall(folder.name, [name for name in opened.namelist() if name in FILES])
    except BadZipFile:
        raise ValueError("a site's model is a ZIP file") from None
    return folder


def main(folder: Path, archive: Path) -> None:
    try:
        if (kind := kind_of(folder / RECIPE)) in ("classifier", "captioner", "threshold"):
            raise ValueError(f"only a model that outlines has versions, and this is a {kind}")
        model = load_model(folder, torch.device("cpu"))
        compared = folder / COMPARISON
        comparison = json.loads(compared.read_bytes()) if compared.exists() else {}
    except (OSError, ValueError, RuntimeError, SafetensorError, yaml.YAMLError) as error:
        sys.exit(f"{folder} is not a whole model: {error}")
    with ZipFile(archive, "w") as packed:
        for file in filter(Path.exists, (folder / name for name in FILES)):
            packed.write(file, file.name)
    kind = model.recipe.kind
    described = {"name": model.name, "kind": kind, "analysis": analysis_of(kind)}
    own = comparison.get("after", {}).get("model") == model.name  # or else it was changed since
    print(json.dumps(described | {"comparison": comparison if own else None}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

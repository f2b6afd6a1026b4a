"""A model's folder, and the hash of everything in it that can change an answer."""

import hashlib
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
import yaml
from torch import nn

SHIPPED = Path(__file__).parent
RECIPE = "recipe.yaml"
WEIGHTS = "weights.safetensors"
RESEMBLANCE = "resemblance.safetensors"
COMPARISON = "comparison.json"

Module = TypeVar("Module", bound=nn.Module)


class Folder:
    def __init__(self, path: Path, device: torch.device) -> None:
        self._path, self._device, self._digest = path, device, hashlib.sha256()

    def count(self, settings: str) -> None:
        """Steps and thresholds change the answer as much as the weights do."""
        self._digest.update(settings.encode())

    def read(self, file: str | Path) -> dict[str, torch.Tensor]:
        self._digest.update(data := (self._path / file).read_bytes())
        return safetensors.torch.load(data)

    def load(self, network: Module, file: str | Path) -> Module:
        network.load_state_dict(self.read(file))
        return network.to(self._device).eval().requires_grad_(False)

    def name(self, stem: str) -> str:
        return f"{stem}@{self._digest.hexdigest()[:12]}"


def model_folder(name: str) -> Path:
    """A shipped model by its name, or else any path."""
    return SHIPPED / name if (SHIPPED / name / RECIPE).is_file() else Path(name)


def kind_of(recipe: Path) -> str | None:
    contents = yaml.safe_load(recipe.read_bytes())
    return contents.get("kind") if isinstance(contents, dict) else None


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")

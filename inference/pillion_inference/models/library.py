"""Every model by its name, each loaded when it is first needed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import safetensors.torch
import torch

from pillion_inference.encoder import Encoder
from pillion_inference.models.captioners import Captioner, load_captioner
from pillion_inference.models.classifiers import ClassifierModel, load_classifier
from pillion_inference.models.folders import SHIPPED
from pillion_inference.models.outliners import Model, load_model
from pillion_inference.pretrained import checked_encoder


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=_Named)


@cache
def load_encoder(device: torch.device) -> Encoder:
    """A failure is not kept, so a worker finds an encoder that was fetched while it ran."""
    published = safetensors.torch.load_file(checked_encoder())
    return Encoder({name: tensor.to(device) for name, tensor in published.items()})


@dataclass(frozen=True)
class Library:
    """One for each job, so that it knows which models made the result."""

    device: torch.device
    replaced: Mapping[str, Path] = field(default_factory=dict)  # folders in place of shipped ones
    loaded: dict[Path, Any] = field(default_factory=dict)  # jobs share this
    used: list[str] = field(default_factory=list)

    @property
    def signature(self) -> str:
        return "+".join(dict.fromkeys(self.used))

    def outliner(self, name: str) -> Model:
        return self._get(name, load_model)

    def classifier(self, name: str) -> ClassifierModel:
        return self._get(name, lambda path, on: load_classifier(path, load_encoder(on), on))

    def captioner(self, name: str) -> Captioner:
        return self._get(name, load_captioner)

    def _get(self, name: str, load: Callable[[Path, torch.device], Named]) -> Named:
        path = self.replaced.get(name, SHIPPED / name)
        if path not in self.loaded:
            self.loaded[path] = load(path, self.device)
        model: Named = self.loaded[path]
        self.used.append(model.name)
        return model

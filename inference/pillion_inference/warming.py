"""Loading every model and compiling its kernels, so that the first study is as quick as the rest.

As a process, it fills the kernels' cache on disk.
"""

from contextlib import suppress

import torch

from pillion_inference.automata import kernels
from pillion_inference.automata.nca import Automaton
from pillion_inference.models.folders import RECIPE, SHIPPED, best_device, kind_of
from pillion_inference.models.library import Library
from pillion_inference.pretrained import MissingEncoderError


def warm(library: Library) -> None:
    for recipe in sorted(SHIPPED.glob(f"*/{RECIPE}")):
        name, kind = recipe.parent.name, kind_of(recipe)
        if kind == "classifier":
            with suppress(MissingEncoderError):  # its own studies will say so
                library.classifier(name)
        elif kind == "captioner":
            library.captioner(name)
        elif kind != "threshold":
            for module in library.outliner(name).automaton.modules():
                if isinstance(module, Automaton):
                    _compile(module, library.device)


def _compile(automaton: Automaton, device: torch.device) -> None:
    state = torch.zeros(1, 2, 2, 2, automaton.from_self.in_features, device=device)
    turns = torch.zeros(state.shape[:4], dtype=torch.int32, device=device)
    kernels.run(automaton, state, turns, torch.tensor([False], device=device))


if __name__ == "__main__":
    warm(Library(best_device()))

"""A captioner's folder: its recipe, its vocabularies and its decoder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses.squares import Square
from pillion_inference.captioning.decoder import REGIONS, TERM_WORDS, Decoder, Prompt
from pillion_inference.captioning.search import search
from pillion_inference.captioning.words import Term, Vocabulary
from pillion_inference.classifier import levelled
from pillion_inference.encoder import Encoder
from pillion_inference.models.folders import RECIPE, WEIGHTS, Folder
from pillion_inference.models.recipe import Schedule, Section

LEXICON = "lexicon.yaml"
PLAIN: Term = ("<plain>",)  # asks for a text that says no more than a classifier knows


class Search(Section):
    beam: PositiveInt
    reward: dict[str, float]  # for each word, by section


class CaptionerRecipe(Section):
    name: str
    kind: Literal["captioner"]
    source: Literal["terms", "pictures"]
    width: PositiveInt
    headings: dict[str, str] = Field({})  # for each of a classifier's findings, its coded term
    unsaid: list[str] = Field([])  # sides, sizes and the like, which plain texts leave out
    training: Schedule
    search: Search


class Lexicon(Section):
    words: list[str]
    terms: list[str]


@dataclass(frozen=True)
class Captioner:
    name: str
    recipe: CaptionerRecipe
    words: Vocabulary
    terms: Vocabulary
    decoder: Decoder

    @classmethod
    def untrained(cls, recipe: CaptionerRecipe, lexicon: Lexicon) -> "Captioner":
        decoder = Decoder(
            words=len(lexicon.words),
            terms=len(lexicon.terms),
            width=recipe.width,
            pictures=recipe.source == "pictures",
        )
        words, terms = Vocabulary(lexicon.words), Vocabulary(lexicon.terms)
        return cls(recipe.name, recipe, words, terms, decoder)

    def prompt(self, terms: Sequence[Term], regions: Tensor | None = None) -> Prompt:
        """A model of pictures is given no terms: it could not have them for a new picture."""
        numbers = torch.zeros(len(terms), TERM_WORDS, dtype=torch.int64)
        for row, term in zip(numbers, terms, strict=True):
            row[: len(term)] = self.terms.numbers(term[:TERM_WORDS])
        return Prompt(numbers[:0], regions) if self.decoder.regions else Prompt(numbers)

    def plain_terms(self, findings: Iterable[str]) -> list[Term]:
        headings = self.recipe.headings
        return [PLAIN, *((headings[name],) for name in sorted(findings) if name in headings)]

    def write(self, prompts: list[Prompt], section: str, beam: int) -> list[list[list[str]]]:
        """For each prompt, as many texts as the beam is wide, best first."""
        first = int(self.words.numbers([f"<{section}>"]))
        found = search(self.decoder, prompts, first, beam, self.recipe.search.reward[section])
        return [[[self.words.words[n] for n in text] for text in texts] for texts in found]


@torch.no_grad()
def regions_of(encoder: Encoder, square: Square) -> Tensor:
    patches = encoder(levelled(square.image[None]))[1]
    return functional.adaptive_avg_pool2d(patches, REGIONS)[0].flatten(1).T.cpu()


def load_captioner(path: Path, device: torch.device) -> Captioner:
    recipe, lexicon = CaptionerRecipe.read(path / RECIPE), Lexicon.read(path / LEXICON)
    folder, blank = Folder(path, device), Captioner.untrained(recipe, lexicon)
    folder.count(recipe.model_dump_json(exclude={"training", "unsaid"}))
    decoder = folder.load(blank.decoder, WEIGHTS)
    return Captioner(folder.name(recipe.name), recipe, blank.words, blank.terms, decoder)

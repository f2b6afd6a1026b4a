"""Reports as lists of words, and words as numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

SECTIONS = ("findings", "impression")
SPECIAL = ("<pad>", "<unknown>", "<end>", *(f"<{name}>" for name in SECTIONS))
PAD, UNKNOWN, END = range(3)
FEWEST_USES = 3

Term = tuple[str, ...]  # a subject heading, then its qualifiers


def tokenize(text: str) -> list[str]:
    return re.findall(r"\w+|[.,]", text.lower())


def sentences(words: Sequence[str]) -> list[list[str]]:
    """Without their full stops."""
    return [own for one in " ".join(words).split(".") if (own := one.split())]


def written(words: Sequence[str]) -> list[str]:
    return [" ".join(one).replace(" ,", ",").capitalize() + "." for one in sentences(words)]


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._numbers = {word: number for number, word in enumerate(words)}

    @classmethod
    def of(cls, used: Iterable[str]) -> "Vocabulary":
        counts = Counter(used)
        return cls([*SPECIAL, *sorted(word for word in counts if counts[word] >= FEWEST_USES)])

    def numbers(self, words: Iterable[str]) -> Tensor:
        return torch.tensor([self._numbers.get(word, UNKNOWN) for word in words], dtype=torch.int64)

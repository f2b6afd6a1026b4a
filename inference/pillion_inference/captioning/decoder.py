"""An LSTM that writes a report word by word, attending to coded terms and to parts of a picture."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from pillion_inference.captioning.words import PAD
from pillion_inference.encoder import WIDTH

TERM_WORDS = 6  # a heading and its qualifiers
REGIONS = 4  # along each side of a picture
DROPOUT = 0.35

State = list[tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Prompt:
    """What one report is written from."""

    terms: Tensor  # term, word
    regions: Tensor | None = None  # region, the encoder's features


@dataclass(frozen=True)
class Memory:
    items: Tensor  # batch, item, width
    present: Tensor  # batch, item

    def repeated(self, times: int) -> "Memory":
        return Memory(*(one.repeat_interleave(times, 0) for one in (self.items, self.present)))


class Decoder(nn.Module):
    """One LSTM asks what to look at, and a second turns what it sees into the next word."""

    def __init__(self, *, words: int, terms: int, width: int, pictures: bool) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        nn.init.normal_(self.words.weight, std=width**-0.5)
        self.terms = nn.Embedding(terms, width, PAD)
        self.regions = nn.Linear(WIDTH, width) if pictures else None
        self.places = nn.Parameter(torch.randn(REGIONS**2 * pictures + 1, width) / 10)
        self.asking = nn.LSTM(2 * width, width, batch_first=True)
        self.query = nn.Linear(width, width)
        self.saying = nn.LSTM(2 * width, width, batch_first=True)
        self.output = nn.Linear(2 * width, width)
        self.bias = nn.Parameter(torch.zeros(words))
        self.dropout = nn.Dropout(DROPOUT)

    def remember(self, prompts: list[Prompt]) -> Memory:
        """The first item is always there, so that a report without terms has one to attend to."""
        terms = pad_sequence([one.terms for one in prompts], True).to(self.bias.device)
        fixed = self.places.expand(len(prompts), -1, -1)
        if self.regions:
            seen = torch.stack([one.regions for one in prompts if one.regions is not None])
            fixed = fixed + functional.pad(self.regions(seen.to(fixed)), (0, 0, 1, 0))
        items = torch.cat([fixed, self.terms(terms).sum(dim=2)], dim=1)
        present = functional.pad(terms[..., 0] != PAD, (fixed.shape[1], 0), value=True)
        return Memory(self.dropout(functional.layer_norm(items, items.shape[-1:])), present)

    def forward(
        self, words: Tensor, memory: Memory, state: State | None = None
    ) -> tuple[Tensor, State]:
        """The logits of the word after each of (batch, word), and the state to go on from."""
        items, present = memory.items, memory.present
        embedded = self.dropout(self.words(words) * items.shape[-1] ** 0.5)
        gist = (items * present[..., None]).sum(dim=1) / present.sum(dim=1, keepdim=True).sqrt()
        both = torch.cat([embedded, gist[:, None].expand_as(embedded)], dim=2)
        asked, first = self.asking(both, state[0] if state else None)
        seen = functional.scaled_dot_product_attention(
            self.query(asked), items, items, present[:, None]
        )
        both = torch.cat([self.dropout(asked), seen], dim=2)
        said, second = self.saying(both, state[1] if state else None)
        hidden = self.output(self.dropout(torch.cat([said + asked, seen], dim=2)))
        return functional.linear(hidden, self.words.weight, self.bias), [first, second]

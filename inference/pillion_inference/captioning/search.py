"""Beam search. With a beam of one it is greedy."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.captioning.decoder import Decoder, Prompt
from pillion_inference.captioning.words import END, PAD, UNKNOWN

LONGEST = 100  # words
NEVER_TWICE = 5  # words in a row: an LSTM would say its likeliest sentence over and over


@torch.inference_mode()
def search(
    decoder: Decoder, prompts: list[Prompt], first: int, beam: int, reward: float = 0
) -> list[list[list[int]]]:
    """For each prompt its texts, best first.

    Each word earns `reward`, since the shortest text is otherwise always the likeliest.
    """
    memory, state = decoder.remember(prompts).repeated(beam), None
    texts = torch.full((len(prompts) * beam, 1), first, device=memory.items.device)
    totals = texts.new_full((len(prompts), beam), -1e9, dtype=torch.float32)
    totals[:, 0] = 0
    starts = torch.arange(len(prompts), device=texts.device)[:, None] * beam
    while not (ended := (texts == END).any(dim=1)).all() and texts.shape[1] <= LONGEST:
        logits, state = decoder(texts[:, -1:], memory, state)
        gains = logits[:, 0].log_softmax(dim=1) + reward
        gains[:, [PAD, UNKNOWN]] = -math.inf
        gains.scatter_(1, _repeats(texts), -math.inf)
        gains[ended] = -math.inf
        gains[ended, END] = 0
        totals, best = (totals.view(-1, 1) + gains).view(len(prompts), -1).topk(beam)
        parents, words = (starts + best // gains.shape[1]).flatten(), best % gains.shape[1]
        texts = torch.cat([texts[parents], words.view(-1, 1)], dim=1)
        state = [(hidden[:, parents], cell[:, parents]) for hidden, cell in state]
    padded = functional.pad(texts[:, 1:], (0, 1), value=END).view(len(prompts), beam, -1).tolist()
    return [[text[: text.index(END)] for text in own] for own in padded]


def _repeats(texts: Tensor) -> Tensor:
    """The words with which each text would repeat itself, among PADs."""
    runs = functional.pad(texts, (NEVER_TWICE, 0), value=PAD).unfold(1, NEVER_TWICE, 1)
    again = (runs[..., :-1] == runs[:, -1:, 1:]).all(dim=2)
    return torch.where(again, runs[..., -1], PAD)

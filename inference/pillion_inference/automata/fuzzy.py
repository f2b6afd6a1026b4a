"""A Sugeno fuzzy classifier of pixels, and a cellular automaton whose rule is another one."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

TERMS = 3  # low, medium and high
MOST_ROUNDS = 7
SETTLED = 0.005  # the change in a round, over the mask's size
ALIKE = 0.3  # a difference in brightness at which a neighbor counts a third


class Sugeno(nn.Module):
    """First order, with Gaussian memberships and one rule for every combination of terms."""

    def __init__(self, ranges: Sequence[tuple[float, float]]) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.stack([torch.linspace(*r, TERMS) for r in ranges]))
        spans = torch.tensor([high - low for low, high in ranges])
        self.log_widths = nn.Parameter((spans / TERMS).log()[:, None].repeat(1, TERMS))
        self.consequents = nn.Parameter(torch.zeros(TERMS ** len(ranges), len(ranges) + 1))

    def forward(self, inputs: Tensor) -> Tensor:
        """(..., input) to (...): the rules' linear outputs, averaged by their strengths."""
        distances = (inputs[..., None] - self.centres) / self.log_widths.exp()
        # Terms that sum to 1 for each input make strengths that sum to 1.
        strengths, *others = (-0.5 * distances.square()).softmax(dim=-1).unbind(-2)
        for terms in others:
            strengths = (strengths[..., None] * terms[..., None, :]).flatten(-2)
        return (strengths @ self.consequents * functional.pad(inputs, (0, 1), value=1)).sum(dim=-1)


class FuzzyAutomaton(nn.Module):
    """Refines any mask of shape (..., row, column), slice by slice."""

    def __init__(self) -> None:
        super().__init__()
        self.rule = Sugeno([(0, 1)] * 3)
        self.rule.consequents.data[:] = torch.tensor([4.0, 2, 4, -5])  # a soft majority vote

    def forward(self, labels: Tensor, picture: Tensor) -> Tensor:
        alike = (-((moore(picture) - picture) / ALIKE).square()).softmax(dim=0)
        for _ in range(MOST_ROUNDS):
            around = moore(labels)
            inputs = torch.stack([labels, around.mean(dim=0), (around * alike).sum(dim=0)], dim=-1)
            labels, before = self.rule(inputs).sigmoid(), labels
            if (labels - before).abs().sum() < SETTLED * before.sum():
                break
        return labels


class FuzzySegmenter(nn.Module):
    """The fuzzy method on its own, for the features of a FLAIR."""

    def __init__(self) -> None:
        super().__init__()
        self.classifier = Sugeno([(-0.2, 1.5), (-0.2, 1.5), (-0.3, 1.2), (0.4, 1)])
        self.classifier.consequents.data[:] = torch.tensor([2.0, 2, 2, 2, -6])
        self.automaton = FuzzyAutomaton()

    def classify(self, features: Tensor) -> Tensor:
        """From a pixel's contrast, its neighbors', their left-right difference, and its depth."""
        contrast, _, asymmetry, depth = features
        inputs = [contrast, moore(contrast).mean(dim=0), moore(asymmetry).mean(dim=0), depth]
        logits: Tensor = self.classifier(torch.stack(inputs, dim=-1))
        return logits.sigmoid().masked_fill(depth <= 0, 0)

    @torch.inference_mode()
    def segment(self, features: Tensor) -> Tensor:
        refined: Tensor = self.automaton(self.classify(features), features[0])
        return refined[None]


def moore(planes: Tensor) -> Tensor:
    """The eight neighbors of each pixel of (..., row, column), along a new first axis."""
    rows, columns = planes.shape[-2:]
    padded = functional.pad(planes.reshape(-1, rows, columns), (1, 1, 1, 1), "replicate")
    places = [(r, c) for r in range(3) for c in range(3) if (r, c) != (1, 1)]
    around = torch.stack([padded[:, r : r + rows, c : c + columns] for r, c in places])
    return around.view(8, *planes.shape)

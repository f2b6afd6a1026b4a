"""Whether a head looks like a whole FLAIR, whatever its headers say."""

import torch
from torch import Tensor, nn

from pillion_inference.analyses.head import CORE_DEPTH_MM, Head
from pillion_inference.analyses.views import standardize
from pillion_inference.detector import unit

SLICES = 12
SIDE = 56  # voxels: the middle of the brain, with little of the skull
BLANK = 0.15  # a slice's mean, over that of the brightest slices on both sides of it


class FlairCheck(nn.Module):
    """Gives the logit that a slice is of another sequence. Plain statistics cannot tell T1."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            unit(1, 16, 3),
            unit(16, 32, 3, 2),
            unit(32, 32, 3),
            unit(32, 48, 3, 2),
            unit(48, 48, 3),
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(48, 1, 1),
        )

    def forward(self, slices: Tensor) -> Tensor:
        logits: Tensor = self.layers(slices[:, None])
        return logits.flatten().float()

    @torch.inference_mode()
    def strangeness(self, slices: Tensor) -> float:
        """From 0 to 1."""
        return float(self(torch.stack([standardize(one, one) for one in slices])).sigmoid().mean())


def middle_slices(head: Head, side: int = SIDE) -> Tensor:
    """Squares from the slices with most brain. The midline halves their columns."""
    core = head.depth > CORE_DEPTH_MM
    chosen = core.sum(dim=(1, 2)).topk(2 * SLICES).indices.sort().values[::2]
    _, rows, columns = head.image.shape
    top = min(max(int(core.nonzero()[:, 1].float().mean()) - side // 2, 0), rows - side)
    left = (columns - side) // 2
    return head.image[chosen, top : top + side, left : left + side].clamp(max=2.5)


def has_blank_slices(image: Tensor) -> bool:
    """Of the scan as it was acquired: a lost slab is sometimes filled with black."""
    means = image[:, ::2, ::2].mean(dim=(1, 2)) - image[:, ::2, ::2].min()
    before, after = means.cummax(0).values, means.flip(0).cummax(0).values.flip(0)
    around = before.minimum(after)
    return bool(((means < BLANK * around) & (around > 0.3 * means.max())).any())

"""A microscope's H&E picture, made alike whatever the lamp, the camera and the day's staining."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.automata.multilevel import dilate

USUAL_DENSITY = (0.3, 0.48, 0.3)  # of red, green and blue, over tissue
FAINTEST_TISSUE = 0.1  # optical density
DIMMEST_GLASS = 0.7  # of the brightest channel's white, for a field without any glass
TISSUE_MARGIN = 4  # pixels: a pale nucleus lies within its darker rim
SAMPLED = 2**16  # pixels that the white is estimated from
# How much of each color hematoxylin and eosin absorb (Ruifrok and Johnston, 2001).
STAINS = ((0.65, 0.70, 0.29), (0.07, 0.99, 0.11))


@dataclass(frozen=True)
class Section:
    density: Tensor  # optical, against the glass: color, row, column
    tissue: Tensor  # row, column

    @classmethod
    def of(cls, colors: Tensor) -> "Section":
        """From red, green and blue on any scale."""
        colors = denoised(colors)
        sample = colors.flatten(1)[:, :: colors[0].numel() // SAMPLED + 1]
        white = sample.quantile(0.995, dim=1)
        white = white.clamp_min(DIMMEST_GLASS * white.max() + 1e-6)
        density = -(colors / white.view(3, 1, 1)).clamp(0.02, 1).log()
        return cls(density, density.mean(dim=0) > FAINTEST_TISSUE)

    @property
    def is_purple(self) -> bool:
        """Both dyes absorb green most. Skin, and an antibody's brown, absorb more blue."""
        red, green, blue = (self.density * self.tissue).sum(dim=(1, 2))
        return bool(green > max(0.8 * red, blue))

    @property
    def normalized(self) -> Tensor:
        """With each color's mean density over the tissue made the usual one."""
        means = (self.density * self.tissue).sum(dim=(1, 2)) / self.tissue.sum().clamp_min(1)
        gain = self.density.new_tensor(USUAL_DENSITY) / means.clamp_min(FAINTEST_TISSUE / 2)
        return self.density * gain.view(3, 1, 1)

    @property
    def features(self) -> Tensor:
        """For an automaton: red's density, which is mostly hematoxylin, two hues and the tissue."""
        red, green, blue = self.normalized
        near = dilate(self.tissue[None], TISSUE_MARGIN)[0]
        return torch.stack([3 * red - 1, 4 * (red - blue), 4 * green - 6.4 * red, near])[:, None]

    @property
    def hematoxylin(self) -> Tensor:
        unmixing = torch.linalg.pinv(self.density.new_tensor(STAINS))[:, 0]
        return torch.einsum("c,crk->rk", unmixing, self.density)


def denoised(colors: Tensor) -> Tensor:
    """Just enough of a Gaussian to calm a sensor's noise and a JPEG's blocks."""
    wide = functional.pad(colors[None], (1, 1, 1, 1), "replicate")[0]
    rows = (wide[:, :-2] + wide[:, 2:]).lerp(2 * wide[:, 1:-1], 0.8) / 2
    return (rows[..., :-2] + rows[..., 2:]).lerp(2 * rows[..., 1:-1], 0.8) / 2

"""One labelled scan or picture."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pillion_inference.analyses import Scan
from pillion_inference.analyses.sequences import SEQUENCES
from pillion_inference.resampling import Grid

PICTURE = "picture"  # the one image of a 2D case


@dataclass(frozen=True)
class Case:
    name: str
    patient: str
    grid: Grid  # a picture has one slice
    images: dict[str, NDArray[np.uint8] | NDArray[np.float32]]
    labels: NDArray[np.uint8]  # 0 outside every lesion; a brain tumor's parts may be told apart
    outlined: bool = True  # or else the labels are ellipses that stand in for boxes
    calibrated: bool = True  # whether the grid's spacing is known
    colors: Tensor | None = None  # of a picture

    @property
    def mask(self) -> NDArray[np.bool_]:
        return self.labels > 0

    @property
    def scan(self) -> Scan:
        """As a worker would get it: with companions only if they are all there."""
        scans = {
            name: Scan(torch.from_numpy(image).float(), self.grid, self.calibrated)
            for name, image in self.images.items()
        }
        main = scans.pop(PICTURE if PICTURE in scans else "flair")
        companions = scans if len(scans) == len(SEQUENCES) - 1 else {}
        return replace(main, companions=companions, colors=self.colors)

    def require(self, *, planar: bool) -> None:
        if (PICTURE if planar else "flair") not in self.images:
            raise ValueError(f"{self.name} has no {'2D picture' if planar else 'FLAIR volume'}")

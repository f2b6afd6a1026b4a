"""The likely type of the largest lesion in a brain, from T1 with contrast."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from pillion_inference.analyses import Scan, Segmentation, UnusableImageError
from pillion_inference.analyses.head import upright_grid
from pillion_inference.models.classifiers import ClassifierModel
from pillion_inference.resampling import resample, transform

CLASSIFIER = "brain-type"
SPACING_MM = 1.0
DEPTHS = (0.38, 0.62)  # where the slices cut the lesion, as shares of its volume


def with_type(classifier: ClassifierModel, scan: Scan, found: Segmentation) -> Segmentation:
    """It abstains where it is unsure, and on slices unlike those that it learned from."""
    try:
        squares = [classifier.frame(plane)[0] for plane in _slices(scan, found)]
    except UnusableImageError:
        note = "the tumor type, because the T1 with contrast does not show the lesion"
        return replace(found, notes=(*found.notes, note))
    scores = classifier.read(squares).scores
    best = max(scores, key=lambda name: scores[name])
    sure = scores[best] >= classifier.recipe.decision.min_score and classifier.knows(squares[0])
    return replace(found, scores=scores, assessed=tuple(scores), likely=best if sure else None)


def _slices(scan: Scan, found: Segmentation) -> list[Tensor]:
    """In the plane in which they were acquired, the way radiologists hang them."""
    t1c = scan.companions["t1c"]
    grid = upright_grid(t1c.grid, SPACING_MM)
    to_grid = np.linalg.inv(grid.affine)
    steps = np.abs(to_grid[:3, :3] @ t1c.grid.affine[:3, :3]).max(axis=1)
    axis = int((steps * [1.5, 1, 1]).argmax())  # axial, where the voxels are about cubes
    points = transform(
        to_grid @ scan.grid.affine, np.argwhere(found.labels == 1)[::7].astype(float)
    )
    planes = []
    for place in np.quantile(points[:, axis], DEPTHS).round().astype(int).tolist():
        box = [slice(0, size) for size in grid.shape]
        box[axis] = slice(place, place + 1)
        plane = resample(t1c.image - t1c.image.min(), t1c.grid, grid.crop(box)).squeeze(axis)
        planes.append((plane.flip(0) if axis else plane)[None])
    return planes

"""A slide or a microscope's picture as an overview, and as the fields that have tissue."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pillion.dicom.mosaics import Box, Colors, Mosaic, as_glass
from pillion.dicom.planes import UnusableSeriesError

FIELD = 1024  # reduced pixels, at most
MARGIN = 32  # of a field, so that a nucleus on its edge is seen whole
OVERVIEW = 1024
LEAST_STAIN = 12  # between a pixel's strongest and weakest color, of 255
LEAST_TISSUE = 0.05  # of a field
BLACK, BLACK_SIDE, BLACK_RIM = 24, 25, 8  # no nucleus is so dark over so many pixels


@dataclass(frozen=True, eq=False)
class Slide:
    level: Mosaic
    coarse: Mosaic  # of the same area: the quickest to read for an overview
    factor: int  # the worker gets the level averaged in squares of so many pixels
    most_fields: int = 1


@dataclass(frozen=True)
class Field:
    box: Box  # of the level
    corner: tuple[int, int]  # of `colors`, which has the margin too
    colors: Colors  # reduced
    inner: Box  # `box`, within `colors`


@dataclass(frozen=True, eq=False)
class Survey:
    slide: Slide
    overview: Colors
    boxes: list[Box]  # the fields to analyze
    with_tissue: int  # may be more

    @classmethod
    def of(cls, slide: Slide) -> "Survey":
        """Past the limit, the fields are spread evenly over the tissue."""
        overview, shape = _overview(slide.coarse), slide.level.shape
        stained = np.ptp(overview, axis=2) >= LEAST_STAIN
        down, across = (_divided(size, FIELD, slide.factor) for size in shape)
        boxes = [
            b
            for b in product(down, across)
            if stained[within(b, shape, stained)].mean() > LEAST_TISSUE
        ]
        if not boxes:
            raise UnusableSeriesError("it shows no stained tissue")
        count = min(len(boxes), slide.most_fields)
        chosen = [boxes[(2 * n + 1) * len(boxes) // (2 * count)] for n in range(count)]
        return cls(slide, overview, chosen, len(boxes))

    def fields(self) -> Iterator[Field]:
        level, factor = self.slide.level, self.slide.factor
        with level.reader() as read:
            for box in self.boxes:
                rows, columns = (
                    slice(max(s.start - MARGIN * factor, 0), min(s.stop + MARGIN * factor, size))
                    for s, size in zip(box, level.shape, strict=True)
                )
                down, across = (
                    slice((s.start - wide.start) // factor, -((wide.start - s.stop) // factor))
                    for s, wide in zip(box, (rows, columns), strict=True)
                )
                colors = _without_black(_reduced(read((rows, columns)), factor))
                yield Field(box, (rows.start, columns.start), colors, (down, across))

    def digest(self) -> str:
        """It decodes every field, so that a damaged tile is known before the work begins."""
        digest = hashlib.sha256(repr(self.boxes).encode())
        for field in self.fields():
            digest.update(field.colors.data)
        return digest.hexdigest()


def within(box: Box, shape: tuple[int, int], smaller: NDArray[np.generic]) -> Box:
    """A box of the level, on a smaller picture of it. Never empty."""
    rows, columns = (
        slice(first := side.start * small // size, max(side.stop * small // size, first + 1))
        for side, size, small in zip(box, shape, smaller.shape, strict=False)
    )
    return rows, columns


def _divided(size: int, most: int, factor: int) -> list[slice]:
    """Into about equal parts of at most `most` reduced pixels."""
    reduced = math.ceil(size / factor)
    count = math.ceil(reduced / most)
    edges = [min(n * reduced // count * factor, size) for n in range(count + 1)]
    return [slice(*pair) for pair in pairwise(edges)]


def _overview(mosaic: Mosaic) -> Colors:
    factor = math.ceil(max(mosaic.shape) / OVERVIEW)
    down, across = (_divided(size, max(2 * FIELD // factor, 1), factor) for size in mosaic.shape)
    with mosaic.reader() as read:
        return np.vstack(
            [np.hstack([_reduced(read((r, c)), factor) for c in across]) for r in down]
        )


def _without_black(colors: Colors) -> Colors:
    """An eyepiece's surround, or a scanner's fill, would count as the densest tissue."""
    black = np.maximum.reduce(np.moveaxis(colors, 2, 0).copy()) < BLACK
    if black.sum() < BLACK_SIDE**2:
        return colors
    cores = ndimage.minimum_filter(black, BLACK_SIDE)
    return as_glass(colors, ndimage.maximum_filter(cores, BLACK_SIDE + 2 * BLACK_RIM))


def _reduced(colors: Colors, factor: int) -> Colors:
    return np.asarray(Image.fromarray(colors).reduce(factor)) if factor > 1 else colors

"""What one request to the worker is made of: a volume, or a part of a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pillion.dicom.instances import Instance
from pillion.dicom.pixels import colors
from pillion.dicom.planes import Plane, decode_planes
from pillion.dicom.slides import Slide
from pillion.dicom.volume import Stack
from pillion.reports.result import Point, Side


@dataclass(frozen=True, eq=False)
class Source:
    """Its voxels are those of `region`, averaged in squares of `factor` pixels."""

    title: str  # for reasons and reports, so free of anything typed into a header
    planes: Sequence[Plane]
    stack: Stack | None = None  # where the planes lie in the patient
    spacing: tuple[float, float] | None = None  # between rows and columns, if it can be trusted
    region: tuple[slice, slice] = (slice(0, None), slice(0, None))
    on_screen: bool = False  # the region is yet to be found among text and scales
    factor: int = 1
    side: Side | None = None
    view: str | None = None
    color: bool = False  # its voxels are then the red, green and blue of one plane
    orientation: tuple[str, str] | None = None  # of a picture's right and bottom edges
    companions: Mapping[str, "Source"] = field(default_factory=dict)
    slide: Slide | None = None  # it then goes to the worker field by field

    @classmethod
    def of_stack(cls, title: str, stack: Stack) -> Self:
        rows, columns = stack.frames[0].spacing.tolist()
        return cls(title, stack.frames, stack, (rows, columns))

    @property
    def instances(self) -> list[Instance]:
        own = list(dict.fromkeys(plane.instance for plane in self.planes))
        return own + [one for other in self.companions.values() for one in other.instances]

    @property
    def affine(self) -> NDArray[np.float64]:
        """Of the voxels: in LPS for a stack, and else only their spacing."""
        reduced = np.diag([1.0, self.factor, self.factor, 1])
        reduced[1:3, 3] = self.to_plane((0, 0))
        whole = self.stack.affine if self.stack else np.diag([1, *(self.spacing or (1, 1)), 1])
        return whole @ reduced

    def decode(self) -> NDArray[np.float32]:
        """With bright as high, as (slice, row, column). Only one full plane is held at a time."""
        if self.color:
            ((_, channels),) = decode_planes(self.planes, colors)
            return np.stack([self.reduce(channel) for channel in channels])
        voxels = np.empty(0, np.float32)
        for place, values in decode_planes(self.planes):
            values = self.reduce(values)
            if not voxels.size:
                voxels = np.empty((len(self.planes), *values.shape), np.float32)
            voxels[place] = values
        return voxels

    def reduce(self, plane: NDArray[np.float32]) -> NDArray[np.float32]:
        values = plane[self.region]
        return (
            np.asarray(Image.fromarray(values).reduce(self.factor)) if self.factor > 1 else values
        )

    def to_plane(self, point: Point) -> Point:
        """A voxel's row and column, as those of the whole plane."""
        row, column = (
            side.start + (value + 0.5) * self.factor - 0.5
            for value, side in zip(point, self.region, strict=True)
        )
        return row, column

    def enlarge(self, labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """One slice of labels, on the whole plane."""
        plane = np.zeros(self.planes[0].shape, np.uint8)
        region = plane[self.region]
        if self.factor == 1:
            region[:] = labels
            return plane
        for number, box in enumerate(ndimage.find_objects(labels), start=1):
            if box:
                target = region[*(slice(s.start * self.factor, s.stop * self.factor) for s in box)]
                mask = np.pad(labels[box] == number, 1).astype(np.float32)
                size = (mask.shape[1] * self.factor, mask.shape[0] * self.factor)
                smooth = np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.BILINEAR))
                inner = smooth[self.factor :, self.factor :][: len(target), : target.shape[1]]
                target[inner >= 0.5] = number
        return plane

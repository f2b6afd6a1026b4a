"""A series as one regular stack of slices, or the reason why it is not one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pydicom.datadict import dictionary_description

from pillion.dicom.attributes import frame_count, frame_item, numbers, text
from pillion.dicom.instances import Instance
from pillion.dicom.planes import Plane, UnusableSeriesError, decode_instance

MAX_VOXELS = 2**28
MAX_SLICES = 4096
SAME_POSITION_MM = 0.05
SAME_DIRECTION = 0.01
STEP_TOLERANCE = 0.2  # of the distance between slices

Vector = NDArray[np.float64]


class IncompleteSeriesError(UnusableSeriesError):
    """More images could still make it usable."""


class GapError(IncompleteSeriesError):
    """Slices are missing between others."""


@dataclass(frozen=True, eq=False)
class Frame(Plane):
    """A plane with its place in the patient."""

    position: Vector
    orientation: Vector
    spacing: Vector  # between rows, between columns

    def shares_grid_with(self, other: "Frame") -> bool:
        return bool(
            self.shape == other.shape
            and np.abs(self.orientation - other.orientation).max() < SAME_DIRECTION
            and np.abs(self.spacing / other.spacing - 1).max() < SAME_DIRECTION
        )


@dataclass(frozen=True)
class Stack:
    frames: Sequence[Frame]  # in the order of their positions
    affine: NDArray[np.float64]  # (slice, row, column, 1) -> LPS millimetres

    @property
    def step_mm(self) -> float:
        return abs(float(self.affine[:3, 0] @ _normal(self.frames[0])))

    @property
    def frame_of_reference(self) -> str | None:
        """Anonymizers remove it, or make up another for each slice."""
        stated = {text(frame.instance.header, "FrameOfReferenceUID") for frame in self.frames}
        return (stated.pop() or None) if len(stated) == 1 else None

    @property
    def coverage_mm(self) -> float:
        return self.step_mm * len(self.frames)


def stack_series(series: Sequence[Instance], max_voxels: int = MAX_VOXELS) -> Stack:
    """The largest set of frames on one grid, so that a stray localizer does no harm."""
    frames = _largest_grid(series)
    first = frames[0]
    if len(frames) * first.shape[0] * first.shape[1] > max_voxels:
        raise UnusableSeriesError(f"it has more than {max_voxels:,} voxels")
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID"):
        values = {text(frame.instance.header, keyword) for frame in frames}
        if "" in values or len(values) > 1:
            name = dictionary_description(keyword)
            raise UnusableSeriesError(f"its {name} is missing or differs between slices")

    normal = _normal(first)
    frames = _without_copies(sorted(frames, key=lambda frame: float(frame.position @ normal)))
    if len(frames) < 2:
        raise IncompleteSeriesError("it has only one slice")
    positions = np.array([frame.position for frame in frames])
    _check_steps(np.diff(positions @ normal), frames)
    step = (positions[-1] - positions[0]) / (len(frames) - 1)
    astray = positions - positions[0] - np.outer(np.arange(len(frames)), step)
    if np.linalg.norm(astray, axis=1).max() > STEP_TOLERANCE * np.linalg.norm(step):
        raise UnusableSeriesError("its slices are not evenly spaced")
    affine = np.eye(4)
    affine[:3, 0] = step
    affine[:3, 1] = first.orientation[3:] * first.spacing[0]
    affine[:3, 2] = first.orientation[:3] * first.spacing[1]
    affine[:3, 3] = positions[0]
    return Stack(frames, affine)


def _largest_grid(series: Sequence[Instance]) -> list[Frame]:
    counts = [frame_count(one.header) for one in series]
    if sum(counts) > MAX_SLICES:
        raise UnusableSeriesError(f"it has more than {MAX_SLICES:,} slices")
    grids: list[list[Frame]] = []
    problems: list[UnusableSeriesError] = []
    for instance, count in zip(series, counts, strict=True):
        for index in range(count):
            try:
                frame = _frame(instance, index)
            except UnusableSeriesError as problem:
                problems.append(problem)
                continue
            if grid := next((grid for grid in grids if frame.shares_grid_with(grid[0])), None):
                grid.append(frame)
            else:
                grids.append([frame])
    largest = max(grids, key=len, default=[])
    if len(problems) >= len(largest):
        raise problems[0] if problems else UnusableSeriesError("it has no frames")
    return largest


def _frame(instance: Instance, index: int) -> Frame:
    header = instance.header
    if not text(header, "PhotometricInterpretation").startswith("MONOCHROME"):
        raise UnusableSeriesError("its images are not grayscale")

    def vector(sequence: str, keyword: str, length: int) -> Vector:
        values = numbers(frame_item(header, index, sequence), keyword)
        if len(values) != length:
            raise UnusableSeriesError(f"it has no usable {dictionary_description(keyword)}")
        return np.array(values)

    position = vector("PlanePositionSequence", "ImagePositionPatient", 3)
    orientation = vector("PlaneOrientationSequence", "ImageOrientationPatient", 6)
    spacing = vector("PixelMeasuresSequence", "PixelSpacing", 2)
    axes = orientation.reshape(2, 3)
    if np.abs(axes @ axes.T - np.eye(2)).max() > SAME_DIRECTION:
        raise UnusableSeriesError("it has no usable Image Orientation (Patient)")
    if spacing.min() <= 0:
        raise UnusableSeriesError("it has no usable Pixel Spacing")
    return Frame(instance, index, position, orientation, spacing)


def _without_copies(frames: Sequence[Frame]) -> list[Frame]:
    """Drop slices that came twice under different UIDs. Other echoes or times are an error."""
    pixels = lru_cache(2)(lambda instance: list(decode_instance(instance)))
    normal = _normal(frames[0])
    kept = [frames[0]]
    for frame in frames[1:]:
        last = kept[-1]
        if (frame.position - last.position) @ normal >= SAME_POSITION_MM:
            kept.append(frame)
        elif not np.array_equal(
            pixels(last.instance)[last.index], pixels(frame.instance)[frame.index]
        ):
            raise UnusableSeriesError("it has different images at the same position")
    return kept


def _check_steps(steps: Vector, frames: Sequence[Frame]) -> None:
    usual = float(np.quantile(steps, 0.25, method="lower"))
    # With every second slice missing, as halfway through an interleaved send, no step stands out.
    measures = frames[0].item("PixelMeasuresSequence")
    thickness = max([0, *numbers(measures, "SliceThickness")])
    stated = max([0, *map(abs, numbers(measures, "SpacingBetweenSlices"))])
    counted = [n for frame in frames for n in numbers(frame.instance.header, "InstanceNumber")]
    skipping = set(np.abs(np.diff(counted))) == {2} or abs(usual - 2 * stated) < 0.02 * stated
    if skipping and usual > 1.95 * thickness and abs(usual - stated) > 0.02 * usual:
        usual /= 2
    if missing := int(np.maximum(np.round(steps / usual) - 1, 0).sum()):
        slices = "1 slice is" if missing == 1 else f"{missing} slices are"
        raise GapError(f"it has a gap where {slices} missing")


def _normal(frame: Frame) -> Vector:
    return np.cross(frame.orientation[:3], frame.orientation[3:])

"""One level of a whole slide, read a region at a time. A plain picture is a mosaic of one tile."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.encaps import encapsulate, get_frame, parse_basic_offsets, parse_fragments
from pydicom.pixels.utils import get_expected_length

from pillion.dicom.attributes import frame_count, numbers, text
from pillion.dicom.instances import Instance, at_pixel_data
from pillion.dicom.pixels import colors, stored_values
from pillion.dicom.planes import Plane, UnusableSeriesError, decoding
from pillion.dicom.volume import IncompleteSeriesError

MAX_TILES = 2**20
KEPT_PIXELS = 2**24  # of decoded tiles, which neighboring regions share

Box = tuple[slice, slice]
Tile = tuple[int, int]  # its row and column among the tiles
Colors = NDArray[np.uint8]  # row, column, channel


@dataclass(frozen=True, eq=False)
class Mosaic:
    shape: tuple[int, int]
    planes: Mapping[Tile, Plane]  # a scanner may leave out the tiles of bare glass

    @classmethod
    def of(cls, parts: Sequence[Instance]) -> Self:
        """From one object, or the parts of a concatenation."""
        header, (rows, columns) = parts[0].header, Plane(parts[0], 0).shape
        size = [int(n) for side in ("Rows", "Columns") for n in _total(header, side)]
        if sum(frame_count(one.header) for one in parts) > MAX_TILES:
            raise UnusableSeriesError(f"it has more than {MAX_TILES:,} tiles")
        if len(size) != 2:
            if frame_count(header) > 1:
                raise UnusableSeriesError("it has several frames, and does not say where they lie")
            return cls((rows, columns), {(0, 0): Plane(parts[0], 0)})
        grid = math.ceil(size[0] / rows), math.ceil(size[1] / columns)
        if not 0 < math.prod(grid) <= MAX_TILES:
            raise UnusableSeriesError(f"it has no tiles, or more than {MAX_TILES:,}")
        placed = "PlanePositionSlideSequence" in (
            header.get("PerFrameFunctionalGroupsSequence") or [Dataset()]
        )[0] and (text(header, "DimensionOrganizationType") != "TILED_FULL")
        return cls((size[0], size[1]), _by_position(parts) if placed else _in_order(parts, grid))

    @property
    def first(self) -> Plane:
        return next(iter(self.planes.values()))

    @property
    def is_slide(self) -> bool:
        return bool(_total(self.first.instance.header, "Rows"))

    def overlaps(self, box: Box) -> Iterator[tuple[Tile, Box, Box]]:
        """Each tile under a box, with their shared part within the tile and within the box."""
        down, across = map(_spans, box, self.first.shape)
        for (row, *rows), (column, *columns) in product(down, across):
            if (row, column) in self.planes:
                yield (row, column), (rows[0], columns[0]), (rows[1], columns[1])

    @contextmanager
    def reader(self) -> Iterator[Callable[[Box], Colors]]:
        with ExitStack() as files:
            frames = cache(lambda instance: files.enter_context(_frames(instance)))

            @lru_cache(max(1, KEPT_PIXELS // math.prod(self.first.shape)))
            def decoded(tile: Tile) -> Colors:
                plane = self.planes[tile]
                with decoding(plane.instance.header):
                    alone = frames(plane.instance)(plane.index)
                    (stored,) = stored_values(alone)
                    if stored.dtype == np.uint8 and stored.shape[2:] == (3,):
                        return stored
                    return np.moveaxis(colors(stored, alone, 0), 0, 2).round().astype(np.uint8)

            def read(box: Box) -> Colors:
                absent = np.ones([side.stop - side.start for side in box], bool)
                region = np.empty((*absent.shape, 3), np.uint8)
                for tile, inside, place in self.overlaps(box):
                    region[place], absent[place] = decoded(tile)[inside], False
                return as_glass(region, absent)

            yield read


def as_glass(region: Colors, absent: NDArray[np.bool_]) -> Colors:
    """In the region's own white: beside a brighter one, its glass would pass for tissue."""
    if not absent.any():
        return region
    seen = region[::4, ::4][~absent[::4, ::4]]
    white = np.quantile(seen, 0.995, axis=0) if len(seen) else np.full(3, 255)
    return np.where(absent[..., None], white.astype(np.uint8), region)


def _total(header: Dataset, side: str) -> list[float]:
    return numbers(header, f"TotalPixelMatrix{side}")


def _spans(side: slice, size: int) -> Iterator[tuple[int, slice, slice]]:
    for tile in range(side.start // size, math.ceil(side.stop / size)):
        first, last = max(side.start, tile * size), min(side.stop, (tile + 1) * size)
        inside = slice(first - tile * size, last - tile * size)
        yield tile, inside, slice(first - side.start, last - side.start)


def _in_order(parts: Sequence[Instance], grid: tuple[int, int]) -> dict[Tile, Plane]:
    """Row by row, and then focal plane by focal plane, of which the middle one is read."""
    count, planes = math.prod(grid), {}
    skipped = int(max([1, *_total(parts[0].header, "FocalPlanes")])) // 2 * count
    for part in parts:
        before = int(sum(numbers(part.header, "ConcatenationFrameOffsetNumber"))) - skipped
        for index in range(max(0, -before), min(frame_count(part.header), count - before)):
            planes[divmod(before + index, grid[1])] = Plane(part, index)
    if len(planes) < count:
        raise IncompleteSeriesError(f"{count - len(planes):,} of its tiles are missing")
    return planes


def _by_position(parts: Sequence[Instance]) -> dict[Tile, Plane]:
    """Of several frames in one place, the first optical path's middle focal plane."""
    if len(parts) < sum(numbers(parts[0].header, "InConcatenationTotalNumber")):
        raise IncompleteSeriesError("some of its parts are missing")
    stacks: dict[Tile, list[Plane]] = defaultdict(list)
    for plane in (Plane(one, n) for one in parts for n in range(frame_count(one.header))):
        position = plane.item("PlanePositionSlideSequence")
        (row, down), (column, across) = (
            divmod(int(sum(numbers(position, f"{side}PositionInTotalImagePixelMatrix"))) - 1, size)
            for side, size in zip(("Row", "Column"), plane.shape, strict=True)
        )
        if down or across:
            raise UnusableSeriesError("its tiles do not lie on one grid")
        stacks[row, column].append(plane)
    return {tile: own[0] if len(own) == 1 else _middle(own) for tile, own in stacks.items()}


def _middle(stack: list[Plane]) -> Plane:
    def path(plane: Plane) -> str:
        return text(plane.item("OpticalPathIdentificationSequence"), "OpticalPathIdentifier")

    def height(plane: Plane) -> list[float]:
        return numbers(plane.item("PlanePositionSlideSequence"), "ZOffsetInSlideCoordinateSystem")

    first = min(map(path, stack))
    own = sorted((one for one in stack if path(one) == first), key=height)
    return own[len(own) // 2]


@contextmanager
def _frames(instance: Instance) -> Iterator[Callable[[int], Dataset]]:
    """Each frame as an object of its own, without reading the others."""
    header, count = instance.header, frame_count(instance.header)
    if count == 1:
        yield lambda _: instance.dataset()
        return
    alone = copy.deepcopy(header.group_dataset(0x0028))
    alone.file_meta, alone.NumberOfFrames = header.file_meta, 1
    with instance.open() as opened:
        file = at_pixel_data(opened)
        start, size = file.tell(), get_expected_length(alone)
        if compressed := header.file_meta.TransferSyntaxUID.is_compressed:
            parse_basic_offsets(file)
            _, fragments = parse_fragments(file)

        def frame(index: int) -> Dataset:
            if not compressed:
                file.seek(start + index * size)
                alone.PixelData = file.read(size)
            elif len(fragments) == count:  # with no offset table, pydicom would search each time
                file.seek(fragments[index] + 4)
                alone.PixelData = encapsulate([file.read(int.from_bytes(file.read(4), "little"))])
            else:
                file.seek(start)
                alone.PixelData = encapsulate([get_frame(file, index, number_of_frames=count)])
            return alone

        yield frame

"""A mask on a mosaic's own tiles, and the SEG of a whole slide."""

import copy
import math
from dataclasses import dataclass, field
from io import BytesIO

import numpy as np
import pydicom
from highdicom.seg import Segmentation
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset
from pydicom.valuerep import format_number_as_ds

from pillion.dicom.attributes import frame_item, numbers, text
from pillion.dicom.mosaics import Box, Mosaic, Tile
from pillion.dicom.provenance import Provenance, Written
from pillion.dicom.read_back import WrongSegmentationError, frame_bits
from pillion.dicom.segmentation import reference, segmentation_of
from pillion.dicom.sources import Source
from pillion.reports.result import Finding

USUAL_ORIENTATION = [0.0, -1, 0, -1, 0, 0]


@dataclass(frozen=True)
class Marks:
    """A bit for each pixel, and only of the tiles that have a mark."""

    mosaic: Mosaic
    packed: dict[Tile, NDArray[np.uint8]] = field(default_factory=dict)

    def add(self, box: Box, reduced: NDArray[np.uint8], factor: int) -> None:
        size = (reduced.shape[1] * factor, reduced.shape[0] * factor)
        smooth = Image.fromarray(reduced * np.uint8(255)).resize(size, Image.Resampling.BILINEAR)
        mask = np.asarray(smooth) > 127
        for tile, inside, place in self.mosaic.overlaps(box):
            if mask[place].any():
                (plane := self.plane(tile))[inside] = mask[place]
                self.packed[tile] = np.packbits(plane, bitorder="little")

    def plane(self, tile: Tile) -> NDArray[np.uint8]:
        shape = self.mosaic.first.shape
        if tile not in self.packed:
            return np.zeros(shape, np.uint8)
        return frame_bits(self.packed[tile], 0, math.prod(shape)).view(np.uint8).reshape(shape)


def build_slide_segmentation(
    provenance: Provenance, number: int, source: Source, finding: Finding, marks: Marks
) -> Written:
    """highdicom would want the whole mask in memory, so it writes one tile, as for a picture."""
    mosaic, tiles = marks.mosaic, sorted(marks.packed)
    first = Source(
        source.title, [mosaic.planes[tiles[0]]], spacing=source.spacing, side=source.side
    )
    seg, check = segmentation_of(provenance, number, first, [finding], marks.plane(tiles[0])[None])
    if not mosaic.is_slide:
        check((written := provenance.sign(seg)).data)
        return written
    _describe_slide(seg, provenance, source, mosaic)
    _add_frames(seg, marks, tiles)
    _check(written := provenance.sign(seg), marks)
    return written


def _describe_slide(
    seg: Segmentation, provenance: Provenance, source: Source, mosaic: Mosaic
) -> None:
    header = mosaic.first.instance.header
    origin = (header.get("TotalPixelMatrixOriginSequence") or [Dataset()])[0]
    corner = [n for axis in "XY" for n in numbers(origin, f"{axis}OffsetInSlideCoordinateSystem")]
    orientation, frame = (
        numbers(header, "ImageOrientationSlide"),
        text(header, "FrameOfReferenceUID"),
    )
    if len(corner) != 2 or len(orientation) != 6 or not frame:
        # Its place on the glass is unknown, so it must not claim the slide's coordinates.
        corner, orientation, frame = [0, 0], USUAL_ORIENTATION, provenance.uid("slide")
    seg.FrameOfReferenceUID, seg.PositionReferenceIndicator = frame, "SLIDE_CORNER"
    seg.TotalPixelMatrixOriginSequence = [_offsets(corner)]
    seg.ImageOrientationSlide = [format_number_as_ds(float(value)) for value in orientation]
    seg.TotalPixelMatrixRows, seg.TotalPixelMatrixColumns = mosaic.shape
    seg.TotalPixelMatrixFocalPlanes, seg.DimensionOrganizationType = 1, "TILED_SPARSE"
    measures = Dataset()
    own = mosaic.first.item("PixelMeasuresSequence")
    for keyword in ("PixelSpacing", "SliceThickness"):
        if numbers(own, keyword):
            measures.add(own[keyword])
    seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence = [measures]
    segments = seg.DimensionIndexSequence[0]
    del seg.DimensionIndexSequence[1:]
    for side in ("Row", "Column"):
        index = copy.deepcopy(segments)
        index.DimensionIndexPointer = f"{side}PositionInTotalImagePixelMatrix"
        index.FunctionalGroupPointer = "PlanePositionSlideSequence"
        index.DimensionDescriptionLabel = f"{side} Position In Total Image Pixel Matrix"
        seg.DimensionIndexSequence.append(index)
    seg.SourceImageSequence = list(map(reference, source.planes))
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(map(reference, source.planes))


def _add_frames(seg: Segmentation, marks: Marks, tiles: list[Tile]) -> None:
    (model,), shared = seg.PerFrameFunctionalGroupsSequence, seg.SharedFunctionalGroupsSequence[0]
    shared.SegmentIdentificationSequence = [frame_item(seg, 0, "SegmentIdentificationSequence")]
    derivation, origin = model.DerivationImageSequence[0], seg.TotalPixelMatrixOriginSequence[0]
    corner = np.array([float(element.value) for element in origin])
    steps = np.reshape(numbers(seg, "ImageOrientationSlide"), (2, 3))[::-1, :2]
    steps = steps * np.array(numbers(shared.PixelMeasuresSequence[0], "PixelSpacing"))[:, None]
    ranks = [np.unique(side, return_inverse=True)[1] + 1 for side in zip(*tiles, strict=True)]
    frames = []
    for tile, row_rank, column_rank in zip(tiles, *ranks, strict=True):
        plane, groups, content = marks.mosaic.planes[tile], Dataset(), Dataset()
        row, column = tile[0] * seg.Rows, tile[1] * seg.Columns
        position = _offsets((corner + np.array([row, column]) @ steps).tolist())
        position.ZOffsetInSlideCoordinateSystem = 0
        position.RowPositionInTotalImagePixelMatrix = row + 1
        position.ColumnPositionInTotalImagePixelMatrix = column + 1
        image, derived = reference(plane), Dataset()
        image.ReferencedFrameNumber, image.SpatialLocationsPreserved = plane.index + 1, "YES"
        image.add(derivation.SourceImageSequence[0]["PurposeOfReferenceCodeSequence"])
        derived.add(derivation["DerivationCodeSequence"])
        derived.SourceImageSequence = [image]
        content.DimensionIndexValues = [1, int(row_rank), int(column_rank)]
        groups.DerivationImageSequence, groups.FrameContentSequence = [derived], [content]
        groups.PlanePositionSlideSequence = [position]
        frames.append(groups)
    seg.PerFrameFunctionalGroupsSequence, seg.NumberOfFrames = frames, len(frames)
    # A frame need not end on a byte, but eight of them do.
    eights = (tiles[start : start + 8] for start in range(0, len(tiles), 8))
    packed = (np.packbits([*map(marks.plane, some)], bitorder="little") for some in eights)
    data = b"".join(one.tobytes() for one in packed)
    seg.PixelData = data + b"\0" * (len(data) % 2)


def _offsets(place: list[float]) -> Dataset:
    item = Dataset()
    for axis, value in zip("XY", place, strict=True):
        setattr(
            item,
            f"{axis}OffsetInSlideCoordinateSystem",
            format_number_as_ds(round(float(value), 9)),
        )
    return item


def _check(written: Written, marks: Marks) -> None:
    seg, seen = pydicom.dcmread(BytesIO(written.data)), set()
    packed, area = np.frombuffer(seg.PixelData, np.uint8), seg.Rows * seg.Columns
    for index, groups in enumerate(seg.PerFrameFunctionalGroupsSequence):
        position = groups.PlanePositionSlideSequence[0]
        row = (position.RowPositionInTotalImagePixelMatrix - 1) / seg.Rows
        column = (position.ColumnPositionInTotalImagePixelMatrix - 1) / seg.Columns
        seen.add(tile := (row, column))
        if (frame_bits(packed, index, area) != marks.plane(tile).ravel()).any():
            raise WrongSegmentationError("pixels")
    if seen != marks.packed.keys():
        raise WrongSegmentationError("positions")

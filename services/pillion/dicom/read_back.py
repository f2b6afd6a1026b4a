"""A SEG's own bytes, read as a viewer would, against the mask that it was made from."""

from collections.abc import Mapping
from io import BytesIO

import numpy as np
import pydicom
from numpy.typing import NDArray

from pillion.dicom.attributes import frame_item, numbers
from pillion.dicom.sources import Source
from pillion.logs import SafeError

SAME_PLACE_MM = 1e-3


class WrongSegmentationError(SafeError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the SEG was withheld: read back, its {what} differ from the outline's")


def frame_bits(packed: NDArray[np.uint8], index: int, area: int) -> NDArray[np.bool_]:
    first, offset = divmod(index * area, 8)  # a frame need not start on a byte
    own = packed[first : first + (offset + area + 7) // 8]
    return np.unpackbits(own, bitorder="little")[offset : offset + area].view(bool)


def check_segmentation(
    data: bytes, source: Source, labels: Mapping[int, NDArray[np.uint8]]
) -> None:
    """`labels` has segment numbers on whole planes, by their place in the source."""
    seg = pydicom.dcmread(BytesIO(data))
    if (seg.Rows, seg.Columns) != source.planes[0].shape:
        raise WrongSegmentationError("rows and columns")
    places = {(one.instance.sop_uid, one.number): n for n, one in enumerate(source.planes)}
    packed, area = np.frombuffer(seg.PixelData, np.uint8), seg.Rows * seg.Columns
    seen: dict[tuple[int, int], int] = {}
    for index in range(seg.NumberOfFrames):
        if not (bits := frame_bits(packed, index, area)).any():
            continue
        image = frame_item(seg, index, "DerivationImageSequence").SourceImageSequence[0]
        place = places.get((image.ReferencedSOPInstanceUID, image.get("ReferencedFrameNumber")), -1)
        segment = frame_item(seg, index, "SegmentIdentificationSequence").ReferencedSegmentNumber
        if place not in labels or (labels[place].ravel()[bits] != segment).any():
            raise WrongSegmentationError("pixels")
        seen[place, segment] = int(bits.sum())
        if source.stack:
            frame = source.stack.frames[place]
            for sequence, keyword, wanted in (
                ("PlanePositionSequence", "ImagePositionPatient", frame.position),
                (
                    "PlaneOrientationSequence",
                    "ImageOrientationPatient",
                    source.stack.frames[0].orientation,
                ),
                ("PixelMeasuresSequence", "PixelSpacing", source.stack.frames[0].spacing),
            ):
                stated = numbers(frame_item(seg, index, sequence), keyword)
                if len(stated) != len(wanted) or np.abs(stated - wanted).max() > SAME_PLACE_MM:
                    raise WrongSegmentationError("positions")
    if sum(seen.values()) != sum(np.count_nonzero(plane) for plane in labels.values()):
        raise WrongSegmentationError("pixels")

"""An outline that a person saved in a viewer, on the planes that it was drawn on."""

import re
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.encaps import generate_frames
from pydicom.uid import RLELossless
from scipy import ndimage

from pillion.dicom.attributes import coded, frame_count, frame_item, numbers, text
from pillion.dicom.instances import Instance
from pillion.dicom.pixels import stored_values
from pillion.dicom.read_back import frame_bits
from pillion.dicom.sources import Source
from pillion.logs import SafeError
from pillion.reports.knowledge import Knowledge

OFF_PLANE = 0.3  # of the distance between slices
RLE_HEADER = 64
_UNNAMED = re.compile(r"(segment|segmentation|roi|label)?[ _-]*\d*")  # as viewers begin


class UnusableOutlineError(SafeError):
    """The message says why a SEG cannot teach a model."""


def is_segmentation(instance: Instance) -> bool:
    return "SegmentSequence" in instance.header


def made_at(seg: Instance) -> list[str]:
    moments = ("ContentDate", "ContentTime", "SeriesDate", "SeriesTime", "SOPInstanceUID")
    return [text(seg.header, keyword) for keyword in moments]


def is_drawn_on(seg: Instance, source: Source) -> bool:
    cited = {
        text(item, "ReferencedSOPInstanceUID")
        for series in seg.header.get("ReferencedSeriesSequence") or []
        for item in series.get("ReferencedInstanceSequence") or []
    }
    if not cited and source.stack:  # dcmqi cites no image when the outline has a cropped grid
        return text(seg.header, "FrameOfReferenceUID") == source.stack.frame_of_reference
    return any(plane.instance.sop_uid in cited for plane in source.planes)


def lesion_segments(seg: Instance, knowledge: Knowledge) -> list[int]:
    """Pillion's own, edited or not, and a person's that are unnamed or named for a lesion."""

    def counts(segment: Dataset) -> bool:
        label = text(segment, "SegmentLabel").casefold()
        if label.startswith(knowledge.label.casefold()):
            return True
        words = " ".join([label, *coded(segment, "SegmentedPropertyTypeCodeSequence")]).casefold()
        named = any(word in words for word in knowledge.called) or bool(_UNNAMED.fullmatch(label))
        return named and text(segment, "SegmentAlgorithmType") != "AUTOMATIC"

    # In a label map, 0 is the background.
    lesions = filter(counts, seg.header.SegmentSequence)
    return [int(number) for one in lesions for number in numbers(one, "SegmentNumber") if number]


def read_outline(seg: Instance, source: Source, segments: list[int]) -> NDArray[np.bool_] | None:
    """The union of these segments, on the grid of the source's voxels.

    None if they lie only on other pictures, or on the other half of a split screen: a lesion that
    was outlined in one view is not thereby absent from the rest.
    """
    mask = np.zeros(
        (len(source.planes), *source.reduce(np.zeros(source.planes[0].shape, np.float32)).shape),
        bool,
    )
    place, erased = _by_position if source.stack else _by_reference, True
    try:
        dataset = seg.dataset()
        for frame, marked in _marked_frames(dataset, segments):
            erased = False
            if placed := place(dataset, frame, marked, source):
                mask[placed[0]] |= source.reduce(placed[1].astype(np.float32)) >= 0.5
    except (UnusableOutlineError, MemoryError):
        raise
    except Exception:  # pydicom has no single error for damaged bytes
        raise UnusableOutlineError("it is damaged, or lacks the place of a frame") from None
    return mask if erased or mask.any() else None


def _marked_frames(seg: Dataset, segments: list[int]) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    full = max([1, *numbers(seg, "MaximumFractionalValue")])
    # Older OHIF calls its zeros and ones FRACTIONAL, out of 255, so that it may compress them.
    if full > 1 and all(values.max() <= 1 for values in _frames(seg)):
        full = 1
    for frame, values in zip(range(frame_count(seg)), _frames(seg), strict=True):
        if text(seg, "SegmentationType") == "LABELMAP":
            marked = np.isin(values, segments)
        elif (
            frame_item(seg, frame, "SegmentIdentificationSequence").ReferencedSegmentNumber
            in segments
        ):
            marked = values >= full / 2
        else:
            continue
        if marked.any():
            yield frame, marked


def _frames(seg: Dataset) -> Iterator[NDArray[Any]]:
    """pydicom fails on bits whose frames begin within a byte, or that OHIF has run-length coded."""
    count, size, syntax = frame_count(seg), seg.Rows * seg.Columns, seg.file_meta.TransferSyntaxUID
    if seg.BitsAllocated != 1 or (syntax.is_compressed and syntax != RLELossless):
        yield from stored_values(seg)
        return
    if syntax == RLELossless:
        frames = generate_frames(seg.PixelData, number_of_frames=count)
        packed = ((bytes(imagecodecs.packbits_decode(one[RLE_HEADER:])), 0) for one in frames)
    else:
        packed = ((seg.PixelData, frame) for frame in range(count))
    for data, index in packed:
        yield frame_bits(np.frombuffer(data, np.uint8), index, size).reshape(seg.Rows, seg.Columns)


def _by_reference(
    seg: Dataset, frame: int, marked: NDArray[np.bool_], source: Source
) -> tuple[int, NDArray[Any]] | None:
    """None for a frame of another picture."""
    image = frame_item(seg, frame, "DerivationImageSequence").SourceImageSequence[0]
    for place, plane in enumerate(source.planes):
        named = plane.number in (None, image.get("ReferencedFrameNumber"))
        if plane.instance.sop_uid == image.ReferencedSOPInstanceUID and named:
            if marked.shape != plane.shape:
                raise UnusableOutlineError("its rows and columns are not the image's")
            return place, marked
    return None


def _by_position(
    seg: Dataset, frame: int, marked: NDArray[np.bool_], source: Source
) -> tuple[int, NDArray[Any]]:
    """Viewers crop, flip and reorder frames, and say so only in their geometry."""
    assert source.stack
    position, orientation, spacing = (
        np.array(numbers(frame_item(seg, frame, sequence), keyword))
        for sequence, keyword in (
            ("PlanePositionSequence", "ImagePositionPatient"),
            ("PlaneOrientationSequence", "ImageOrientationPatient"),
            ("PixelMeasuresSequence", "PixelSpacing"),
        )
    )
    own = np.eye(4)[:, 1:]
    own[:3] = np.column_stack(
        [orientation[3:] * spacing[0], orientation[:3] * spacing[1], position]
    )
    to_source = np.linalg.inv(source.stack.affine) @ own  # from a row, a column and 1
    slices = to_source[0] @ np.vstack([np.argwhere(marked).T, np.ones(marked.sum())])
    place = round(float(slices[0]))
    if np.abs(slices - place).max() > OFF_PLANE or not 0 <= place < len(source.planes):
        raise UnusableOutlineError("its frames do not lie on the slices of the series")
    back, shape = np.linalg.inv(to_source[1:]), source.planes[place].shape
    return place, ndimage.affine_transform(marked, back, 0, shape, order=0, mode="grid-constant")

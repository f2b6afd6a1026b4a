"""The outline as a BINARY SEG on the exact grid of its source."""

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage
from pydicom.valuerep import format_number_as_ds

from pillion.dicom.instances import numbers, text
from pillion.dicom.provenance import MANUFACTURER, Provenance
from pillion.dicom.volume import Frame, Stack
from pillion.reports.knowledge import knowledge_of
from pillion.reports.picture import OUTLINE_COLOR
from pillion.reports.text import notice


def build_segmentation(provenance: Provenance, stack: Stack, mask: NDArray[np.bool_]) -> Dataset:
    result = provenance.result
    knowledge = knowledge_of(result)
    segment = hd.seg.SegmentDescription(
        segment_number=1,
        segment_label=knowledge.label,
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=knowledge.finding,
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            name=f"{MANUFACTURER} {result.analysis}",
            family=codes.DCM.ArtificialIntelligence,
            version=str(result.model),
        ),
        anatomic_regions=[knowledge.anatomy],
        display_color=hd.color.CIELabColor.from_rgb(*OUTLINE_COLOR),
    )
    segment.SegmentDescription = notice(result)
    stand_ins = [_stand_in(provenance, stack, number) for number in range(len(stack.frames))]
    seg = hd.seg.Segmentation(
        source_images=stand_ins,
        pixel_array=mask,
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[segment],
        content_label="PILLION",
        content_description="Made by software, not reviewed",
        omit_empty_frames=False,  # some viewers shift an overlay that lacks frames
        **provenance.arguments("seg", "outline"),
    )
    _refer_to_sources(seg, stack)
    for item in (*seg.DimensionOrganizationSequence, *seg.DimensionIndexSequence):
        item.DimensionOrganizationUID = provenance.uid("dimensions")
    return provenance.sign(seg)


def _stand_in(provenance: Provenance, stack: Stack, number: int) -> Dataset:
    """A slice as a clean classic image, whatever kind of object it came in."""
    frame = stack.frames[number]
    source = frame.instance.header
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.update(provenance.identity)
    image.SOPClassUID = MRImageStorage
    image.SOPInstanceUID = f"1.{number}"
    for keyword in ("Modality", "SeriesInstanceUID", "FrameOfReferenceUID"):
        setattr(image, keyword, text(source, keyword))
    if text(source, "LossyImageCompression") == "01":
        image.LossyImageCompression = "01"
    image.Rows, image.Columns = frame.shape
    image.ImagePositionPatient = _decimals(frame.position)
    image.ImageOrientationPatient = _decimals(stack.frames[0].orientation)
    image.PixelSpacing = _decimals(stack.frames[0].spacing)
    image.SpacingBetweenSlices = format_number_as_ds(round(stack.step_mm, 6))
    thickness = numbers(frame.item("PixelMeasuresSequence"), "SliceThickness")
    image.SliceThickness = (
        format_number_as_ds(thickness[0]) if any(thickness) else image.SpacingBetweenSlices
    )
    return image


def _decimals(values: NDArray[np.float64]) -> list[str]:
    return [format_number_as_ds(float(value)) for value in values]


def _refer_to_sources(seg: Dataset, stack: Stack) -> None:
    """Replace the references to stand-ins by the instances and frames that they stood for."""
    for groups in seg.PerFrameFunctionalGroupsSequence:
        item = groups.DerivationImageSequence[0].SourceImageSequence[0]
        frame = stack.frames[int(item.ReferencedSOPInstanceUID.removeprefix("1."))]
        item.update(_reference(frame))
        if frame.number:
            item.ReferencedFrameNumber = frame.number
    sources = {frame.instance.sop_uid: frame for frame in stack.frames}.values()
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(map(_reference, sources))
    seg.SourceImageSequence = list(map(_reference, sources))


def _reference(frame: Frame) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = frame.instance.header.SOPClassUID
    item.ReferencedSOPInstanceUID = frame.instance.sop_uid
    return item

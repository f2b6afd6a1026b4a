"""The outline as a BINARY SEG on the exact grid of its source."""

import copy
from collections.abc import Callable, Iterable, Sequence

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import DataElement, Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, SecondaryCaptureImageStorage
from pydicom.valuerep import format_number_as_ds

from pillion.dicom.attributes import numbers, text, values
from pillion.dicom.planes import Plane
from pillion.dicom.provenance import MANUFACTURER, Provenance, Written
from pillion.dicom.read_back import check_segmentation
from pillion.dicom.sources import Source
from pillion.reports.knowledge import knowledge_of
from pillion.reports.picture import OUTLINE_COLOR
from pillion.reports.result import Finding
from pillion.reports.text import notice

_SPECIMEN = (
    "ContainerIdentifier",
    "IssuerOfTheContainerIdentifierSequence",
    "ContainerTypeCodeSequence",
    "SpecimenDescriptionSequence",
)
_PART_COLORS = ((60, 200, 90), (230, 60, 60), (255, 225, 40))


def build_segmentation(
    provenance: Provenance,
    number: int,
    source: Source,
    findings: Sequence[Finding],
    labels: NDArray[np.uint8],
    parts: NDArray[np.uint8] | None,
) -> Written:
    seg, check = segmentation_of(provenance, number, source, findings, labels, parts)
    check((written := provenance.sign(seg)).data)
    return written


def segmentation_of(
    provenance: Provenance,
    number: int,
    source: Source,
    findings: Sequence[Finding],
    labels: NDArray[np.uint8],
    parts: NDArray[np.uint8] | None = None,
) -> tuple[hd.seg.Segmentation, Callable[[bytes], None]]:
    """The unsigned SEG, and the check of its bytes.

    Segments are disjoint: one for each part, or for each finding, or else one for all.
    """
    knowledge = knowledge_of(provenance.result)
    if parts is not None:
        names = [f"{knowledge.label}: {part}" for part in knowledge.parts]
        labels, colors = parts, list(_PART_COLORS)
    elif knowledge.segment_per_finding:
        names = [f"{finding.label} {finding.number}" for finding in findings]
        colors = [OUTLINE_COLOR] * len(names)
    else:
        labels, names, colors = np.minimum(labels, 1), [knowledge.label], [OUTLINE_COLOR]
    # Some viewers shift an overlay that lacks frames. But all of a tomosynthesis is gigabytes.
    sparse = knowledge.segment_per_finding
    places = [n for n, plane in enumerate(labels) if not sparse or plane.any()]
    pixels = np.empty((len(places), *source.planes[0].shape), np.uint8)
    for plane, place in zip(pixels, places, strict=True):
        plane[:] = source.enlarge(labels[place])
    view = " ".join(filter(None, ("outline", source.side, source.side and source.view)))
    seg = hd.seg.Segmentation(
        source_images=[_stand_in(provenance, source, place) for place in places],
        pixel_array=pixels,
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[
            _segment(provenance, n, *pair)
            for n, pair in enumerate(zip(names, colors, strict=True), 1)
        ],
        content_label="PILLION",
        content_description="Made by software, not reviewed",
        omit_empty_frames=sparse,
        **provenance.arguments("seg", view, number),
    )
    _refer_to_sources(seg, source.planes)
    if source.stack and (shared := source.stack.frame_of_reference):
        seg.FrameOfReferenceUID = shared
    elif source.stack:  # each frame is still tied to its image
        del seg.FrameOfReferenceUID, seg.PositionReferenceIndicator
    else:
        stated = values(source.planes[0].instance.header, "PatientOrientation")
        seg.PatientOrientation = stated if len(stated) == 2 else ""
    for item in (*seg.DimensionOrganizationSequence, *seg.DimensionIndexSequence):
        item.DimensionOrganizationUID = provenance.uid("dimensions")
    for keyword in _SPECIMEN:  # slide viewers find a slide's objects by these
        if keyword in (header := source.planes[0].instance.header):
            seg.add(_decoded(header, keyword))
    drawn = dict(zip(places, pixels, strict=True))
    return seg, lambda data: check_segmentation(data, source, drawn)


def _decoded(header: Dataset, keyword: str) -> DataElement:
    """Its texts leave the source's character set behind."""
    element = header[keyword]
    for item in element.value if element.VR == "SQ" else ():
        item.decode()
    return copy.deepcopy(element)


def _segment(
    provenance: Provenance, number: int, name: str, color: tuple[int, int, int]
) -> hd.seg.SegmentDescription:
    result = provenance.result
    knowledge = knowledge_of(result)
    segment = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=name,
        segmented_property_category=knowledge.category,
        segmented_property_type=knowledge.finding,
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            name=f"{MANUFACTURER} {result.analysis}",
            family=codes.DCM.ArtificialIntelligence,
            version=provenance.model_name,
        ),
        anatomic_regions=[knowledge.anatomy],
        display_color=hd.color.CIELabColor.from_rgb(*color),
    )
    segment.SegmentDescription = notice(result)
    return segment


def _stand_in(provenance: Provenance, source: Source, place: int) -> Dataset:
    """A plane as a clean classic image, whatever kind of object it came in."""
    header = source.planes[place].instance.header
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.update(provenance.identity)
    image.SOPClassUID = MRImageStorage if source.stack else SecondaryCaptureImageStorage
    image.SOPInstanceUID = f"1.{place}"
    image.Modality, image.SeriesInstanceUID = text(header, "Modality"), header.SeriesInstanceUID
    if text(header, "LossyImageCompression") == "01":
        image.LossyImageCompression = "01"
    image.Rows, image.Columns = source.planes[place].shape
    if source.spacing:
        image.PixelSpacing = _decimals(source.spacing)
    if stack := source.stack:
        frame = stack.frames[place]
        image.FrameOfReferenceUID = "1.0"  # highdicom needs one; the true one is put in afterwards
        image.ImagePositionPatient = _decimals(frame.position)
        image.ImageOrientationPatient = _decimals(stack.frames[0].orientation)
        image.SpacingBetweenSlices = format_number_as_ds(round(stack.step_mm, 6))
        thickness = numbers(frame.item("PixelMeasuresSequence"), "SliceThickness")
        image.SliceThickness = (
            format_number_as_ds(thickness[0]) if any(thickness) else image.SpacingBetweenSlices
        )
    return image


def _decimals(vector: Iterable[float]) -> list[str]:
    return [format_number_as_ds(float(value)) for value in vector]


def _refer_to_sources(seg: Dataset, planes: Sequence[Plane]) -> None:
    """Replace the references to stand-ins by the instances and frames that they stood for."""
    every = seg.PerFrameFunctionalGroupsSequence
    items = [groups.DerivationImageSequence[0].SourceImageSequence[0] for groups in every]
    for item in {id(item): item for item in items}.values():  # segments share them
        frame = planes[int(item.ReferencedSOPInstanceUID.removeprefix("1."))]
        item.update(reference(frame))
        if frame.number:
            item.ReferencedFrameNumber = frame.number
    sources = {frame.instance.sop_uid: frame for frame in planes}.values()
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(map(reference, sources))
    seg.SourceImageSequence = list(map(reference, sources))


def reference(frame: Plane) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = frame.instance.header.SOPClassUID
    item.ReferencedSOPInstanceUID = frame.instance.sop_uid
    return item

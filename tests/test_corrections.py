"""SEGs as viewers save them, read back onto the voxels that the model saw."""

import numpy as np
import pydicom
import pytest
from pydicom.uid import RLELossless

from pillion.demo.series import flair_series
from pillion.dicom.corrections import (
    UnusableOutlineError,
    is_drawn_on,
    lesion_segments,
    read_outline,
)
from pillion.dicom.sources import Source
from pillion.dicom.volume import stack_series
from pillion.reports.knowledge import knowledge_for
from tests.support.breasts import mammogram, region, ultrasound
from tests.support.drawn import SAVED_BY_OHIF, by_dcmqi, by_highdicom
from tests.support.pictures import corpus, dermoscopy
from tests.support.studies import (
    dice,
    enhanced,
    head,
    instances,
    item,
    needs_data,
    of_kind,
    reorient,
    routed,
    seg_mask,
)

# Oblique, with three different spacings, odd sizes and an outline that no flip maps onto itself.
AFFINE = np.array([[0, 0.9, 0.8, -4], [0, 1.2, -0.6, -9], [5, 0, 0, 20], [0, 0, 0, 1]])
MASK = np.zeros((6, 11, 13), bool)
MASK[1, 2:5, 3:9] = MASK[2, 3:8, 4:6] = MASK[4, 6, 7] = True
SERIES = flair_series(np.arange(MASK.size).reshape(MASK.shape), AFFINE, "DRAWN")


def volume(series):
    return Source.of_stack("series", stack_series(instances(series)))


def outline(seg, source=None, analysis="brain"):
    (seg,), source = instances([seg]), source or volume(SERIES)
    assert is_drawn_on(seg, source)
    return read_outline(seg, source, lesion_segments(seg, knowledge_for(analysis)))


def moved(affine, *voxels):
    return np.column_stack([affine[:, :3], affine @ [*voxels, 1]])


@pytest.mark.parametrize(
    ("mask", "affine", "flags"),
    [
        (MASK, AFFINE, []),
        (MASK, AFFINE, ["--skip", "0"]),
        (MASK, AFFINE, ["--segmentationType", "labelmap"]),
        (MASK, AFFINE, ["--compress", "deflate"]),
        (MASK[1:5, 2:8, 3:9], moved(AFFINE, 1, 2, 3), []),
        (*reorient(MASK, AFFINE, (0, 1, 2), (0, 1)), []),
        (*reorient(MASK, AFFINE, (0, 2, 1), (0,)), []),
    ],
    ids=["omitted", "whole", "labelmap", "deflated", "cropped", "flipped", "transposed"],
)
def test_what_slicer_exports_lands_on_the_same_voxels(mask, affine, flags):
    np.testing.assert_array_equal(outline(by_dcmqi(SERIES, mask, affine, *flags)), MASK)


@needs_data
@pytest.mark.parametrize(
    ("case", "label", "voxels"),
    [
        ("seg-odd-size-dcmqi", "Liver", 322),
        ("seg-liver-dcmqi", "Liver", 107098),
        ("seg-liver-dcmqi", "GREEN", 9602),
    ],
)
def test_published_segs_keep_every_voxel(case, label, voxels):
    files = corpus(case)
    source = volume([one for one in files if one.Modality == "CT"])
    segs = (one for one in files if one.Modality == "SEG")
    (seg,) = instances([one for one in segs if one.SegmentSequence[0].SegmentLabel == label])
    assert is_drawn_on(seg, source) and 1 not in lesion_segments(seg, knowledge_for("brain"))
    assert read_outline(seg, source, [1]).sum() == voxels


def test_what_ohif_saves_lands_on_the_same_voxels():
    series = head().series()
    labelmap, bitmap = (pydicom.dcmread(SAVED_BY_OHIF / f"{n}.dcm") for n in ("labelmap", "bitmap"))
    places = [image.SOPInstanceUID for image in series]
    cited = [places.index(one.ReferencedSOPInstanceUID) for one in labelmap.SourceImageSequence]
    expected = np.zeros_like(head().lesion)
    expected[cited] = labelmap.pixel_array
    assert dice(expected, head().lesion) > 0.8
    for seg in (labelmap, bitmap):
        np.testing.assert_array_equal(outline(seg, volume(series)), expected)


def test_fractions_count_from_a_half_unless_they_are_only_zeros_and_ones():
    seg = by_highdicom(SERIES, np.where(MASK, 0.6, 0.4), kind="FRACTIONAL")
    np.testing.assert_array_equal(outline(seg), MASK)
    seg.compress(RLELossless, (seg.pixel_array > 127).astype(np.uint8))  # as older OHIF does
    np.testing.assert_array_equal(outline(seg), MASK)


def test_frames_may_come_in_any_order():
    seg, order = by_highdicom(SERIES, MASK, kind="LABELMAP"), [1, 2, 0]
    seg.PixelData = seg.pixel_array[order].tobytes() + b"\0"
    seg.PerFrameFunctionalGroupsSequence = [seg.PerFrameFunctionalGroupsSequence[n] for n in order]
    np.testing.assert_array_equal(outline(seg), MASK)


def test_an_outline_of_a_multi_frame_image():
    image = enhanced(SERIES)
    np.testing.assert_array_equal(outline(by_highdicom([image], MASK), volume([image])), MASK)


def test_an_edited_copy_of_our_own_seg(head_output):
    (seg,), series = of_kind(head_output, "seg"), head().series()
    own, pixels = seg_mask(seg, series), seg.pixel_array.copy()
    pixels[:, 90:] = 0
    seg.PixelData = pydicom.pixels.pack_bits(pixels)
    edited = outline(seg, volume(series))
    assert edited.any() and own[:, 90:].any() and not edited[:, 90:].any()
    np.testing.assert_array_equal(edited[:, :90], own[:, :90])


@pytest.mark.parametrize("kind", ["BINARY", "LABELMAP"])
def test_only_segments_for_a_lesion_count(kind):
    labels = MASK * np.array([0, 1, 3, 0, 4, 0], np.uint8)[:, None, None]
    labels[3] = 2
    names = ["Tumour core", "Ventricles", "Segment_3", "FLAIR abnormality: edema"]
    np.testing.assert_array_equal(outline(by_highdicom(SERIES, labels, names, kind)), MASK)


def test_another_programs_outline_is_no_correction():
    (seg,) = instances([by_highdicom(SERIES, MASK, ["Tumor"], by="AUTOMATIC")])
    assert lesion_segments(seg, knowledge_for("brain")) == []


def test_an_outline_of_another_series_is_not_taken():
    other = flair_series(MASK, AFFINE, "DRAWN", SeriesInstanceUID="1.2.3")
    (seg,) = instances([by_highdicom(other, MASK)])
    assert is_drawn_on(seg, volume(other)) and not is_drawn_on(seg, volume(SERIES))
    del seg.header.ReferencedSeriesSequence
    assert not is_drawn_on(seg, volume(flair_series(MASK, AFFINE, "ELSEWHERE")))


def test_an_erased_outline_is_empty():
    seg = by_highdicom(SERIES, np.zeros_like(MASK), omit_empty_frames=False)
    np.testing.assert_array_equal(outline(seg), np.zeros_like(MASK))


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda seg, _: setattr(seg, "PixelData", seg.PixelData[:10]), "damaged"),
        (lambda seg, _: delattr(seg, "PixelData"), "damaged"),
        (lambda _, frame: delattr(frame, "PlanePositionSequence"), "lacks the place"),
        (lambda _, frame: delattr(frame, "SegmentIdentificationSequence"), "damaged"),
        (lambda _, frame: raise_by(frame, 2.5), "do not lie on the slices"),
        (lambda _, frame: raise_by(frame, -50), "do not lie on the slices"),
    ],
    ids=["truncated", "no pixels", "no position", "no segment", "between", "outside"],
)
def test_a_damaged_seg_is_refused_with_the_reason(spoil, why):
    seg = by_highdicom(SERIES, np.stack([MASK, ~MASK], axis=-1), ["Tumor", "Brain"])
    spoil(seg, seg.PerFrameFunctionalGroupsSequence[0])
    with pytest.raises(UnusableOutlineError, match=why):
        outline(seg)


def raise_by(frame, mm):
    plane = frame.PlanePositionSequence[0]
    plane.ImagePositionPatient = np.add(plane.ImagePositionPatient, [0, 0, mm]).tolist()


def marked(shape, rows, columns):
    mask = np.zeros((1, *shape), bool)
    mask[0, rows, columns] = True
    return mask


def test_an_outline_of_a_large_photograph_is_reduced_with_it():
    image = dermoscopy(np.ones((3, 900, 1200)))
    seg = by_highdicom([image], marked((900, 1200), slice(100, 300), slice(600, 1000)))
    found = outline(seg, routed([image]).sources[0], "skin")
    np.testing.assert_array_equal(found, marked((450, 600), slice(50, 150), slice(300, 500)))


def test_an_outline_in_one_view_says_nothing_of_the_other():
    views = [mammogram(np.ones((400, 300)), view=view) for view in ("CC", "MLO")]
    mask = marked((400, 300), slice(20, 50), slice(200, 260))
    seg = by_highdicom(views[:1], mask)
    other = item(ReferencedSOPInstanceUID=views[1].SOPInstanceUID)
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence.append(other)
    found = {one.view: outline(seg, one, "mammography") for one in routed(views).sources}
    np.testing.assert_equal(found, {"CC": mask, "MLO": None})


def test_an_outline_on_a_split_screen_belongs_to_its_half():
    image = ultrasound(np.ones((300, 500)), regions=[region(40, n, 200, 220) for n in (10, 260)])
    seg = by_highdicom([image], marked((300, 500), slice(100, 130), slice(300, 350)))
    found = [outline(seg, one, "breast-ultrasound") for one in routed([image]).sources]
    np.testing.assert_equal(found, [None, marked((200, 220), slice(60, 90), slice(40, 90))])


def test_an_outline_of_another_size_than_its_picture_is_refused():
    seg = by_highdicom([mammogram(np.ones((200, 150)))], np.ones((1, 200, 150), bool))
    with pytest.raises(UnusableOutlineError, match="rows and columns"):
        outline(seg, routed([mammogram(np.ones((400, 300)))]).sources[0], "mammography")

"""The shipped model, from DICOM in to SEG out."""

import numpy as np
import pytest
from scipy import ndimage

from pillion.demo.series import flair_series
from tests.support.spoiled import blanked
from tests.support.studies import (
    case_series,
    dice,
    enhanced,
    head,
    needs_data,
    objects_of,
    reorient,
    seg_mask,
    val_cases,
)


@needs_data
@pytest.mark.slow
def test_mean_dice_on_the_lgg_val_patients(analyze):
    scores = []
    for case in val_cases("brain-lgg"):
        series = case_series(case)
        seg = dict(objects_of(analyze(series))).get("seg")
        scores.append(dice(case.mask, seg_mask(seg, series)) if seg else 0)
    assert len(scores) == 16
    assert np.mean(scores) >= 0.85


@needs_data
def test_multiple_sclerosis_is_not_marked(analyze):
    (case,) = val_cases("brain-normal")
    assert analyze(case_series(case)).result.outcome == "nothing-found"


def test_the_synthetic_lesion_is_outlined_on_the_left(head_output):
    (finding,) = head_output.result.findings
    assert finding.side == "left"
    assert (
        dice(seg_mask(dict(objects_of(head_output))["seg"], head().series()), head().lesion) > 0.85
    )


def test_the_same_input_gives_the_same_output(analyze, head_output):
    again = analyze(head().series()[::-1])
    assert again.result == head_output.result
    for kind, dataset in objects_of(again):
        first = dict(objects_of(head_output))[kind]
        for keyword in ("SOPInstanceUID", "SeriesInstanceUID", "PixelData", "EncapsulatedDocument"):
            assert dataset.get(keyword) == first.get(keyword)


@pytest.mark.parametrize(
    ("order", "flips", "multiframe"),
    [((2, 0, 1), (1,), False), ((1, 0, 2), (0, 1, 2), True)],
    ids=["sagittal", "coronal-enhanced"],
)
def test_the_outline_does_not_depend_on_how_the_volume_is_stored(
    analyze, head_output, order, flips, multiframe
):
    # Slices of 2 mm, because the head's 4 mm ones would become too coarse a pixel.
    affine = head().affine @ np.diag([0.5, 1, 1, 1])
    axial = head().voxels.repeat(2, axis=0)
    clean = flair_series(axial, affine, "AXIAL")
    expected = seg_mask(dict(objects_of(analyze(clean)))["seg"], clean)
    series = flair_series(*reorient(axial, affine, order, flips), "TURNED")
    series = [enhanced(series)] if multiframe else series

    output = analyze(series)

    assert output.result.findings[0].side == "left"
    assert (
        dice(
            seg_mask(dict(objects_of(output))["seg"], series),
            reorient(expected, affine, order, flips)[0],
        )
        > 0.97
    )
    key = dict(objects_of(output))["key-image"]
    assert key.PatientOrientation == (["P", "F"] if order[0] == 2 else ["L", "F"])
    rows, columns = np.nonzero((key.pixel_array[:768] == (255, 140, 0)).all(axis=-1))
    assert rows.mean() < 384  # the lesion is high, in front and on the left
    assert (columns.mean() > 384) == (order[0] == 1)


def test_the_side_follows_the_head_when_it_lies_turned_and_off_centre(analyze):
    turned = ndimage.rotate(head().voxels[:, :, ::-1], 20, axes=(1, 2), reshape=False, order=1)
    affine = head().affine.copy()
    affine[0, 3] += 90
    (finding,) = analyze(flair_series(turned, affine, "ASKEW")).result.findings
    assert finding.side == "right"


def test_scale_offset_and_inversion_do_not_matter(analyze, head_output):
    series = flair_series(30_000 - head().voxels * 9, head().affine, "INVERTED")
    for image in series:
        image.PhotometricInterpretation = "MONOCHROME1"
    clean = seg_mask(dict(objects_of(head_output))["seg"], head().series())
    assert dice(seg_mask(dict(objects_of(analyze(series)))["seg"], series), clean) > 0.99


@pytest.mark.parametrize(("first", "reason"), [(100, "slices cover 100 mm"), (70, "cut off")])
def test_half_a_head_is_declined(analyze, first, reason):
    affine = head().affine @ np.diag([0.5, 1, 1, 1])
    sagittal = reorient(head().voxels.repeat(2, axis=0), affine, (2, 0, 1))
    assert reason in analyze(flair_series(*sagittal, "HALF")[first:]).result.reason


def test_a_flair_that_turns_out_unusable_gives_way_to_the_next(analyze, head_output):
    blank = flair_series(
        0 * head().voxels, head().affine, "SYNTHETIC", SeriesInstanceUID="1.9", SeriesNumber=9
    )
    assert analyze(blank + head().series()).result == head_output.result


@pytest.mark.parametrize("picture", ["blank", "noise", "ball"])
def test_a_picture_of_no_head_is_declined(analyze, picture):
    noise = np.random.default_rng(0).rayleigh(20, head().voxels.shape)
    z, y, x = np.ogrid[-72:72:4, -116:116, -100:100]
    voxels = {
        "blank": 0 * noise,
        "noise": noise,
        "ball": noise + 900 * (x**2 + y**2 + z**2 < 70**2),
    }
    output = analyze(flair_series(voxels[picture], head().affine, picture))
    assert output.result.outcome == "declined"
    assert list(dict(objects_of(output))) == ["report"]


@needs_data
@pytest.mark.parametrize(("name", "sequence"), [("brain-lgg", "t1"), ("brain-brats", "t2")])
def test_another_sequence_labelled_as_flair_is_unreliable(analyze, name, sequence):
    case = next(one for one in val_cases(name) if sequence in one.images)
    result = analyze(flair_series(case.images[sequence], case.grid.affine, "WRONG")).result
    assert result.outcome == "unreliable"
    assert "do not resemble" in result.reason


def test_a_blank_slab_is_unreliable(analyze):
    result = analyze(
        flair_series(blanked(head().voxels, head().lesion, 0.1), head().affine, "LOST")
    ).result
    assert (result.outcome, "blank" in result.reason) == ("unreliable", True)


@needs_data
@pytest.mark.parametrize("name", ["brain-lgg", "brain-brats"])
def test_a_scan_that_is_cropped_into_the_brain_keeps_its_outline(analyze, name):
    case = max(val_cases(name), key=lambda one: one.mask.sum() * one.grid.voxel_ml)
    flair = case.images["flair"]
    (box,) = ndimage.find_objects(ndimage.binary_opening(flair > 30, iterations=2).astype(int))
    margins = np.array([12, 10, 6]) / case.grid.spacing
    box = tuple(slice(s.start + int(m), s.stop - int(m)) for s, m in zip(box, margins, strict=True))
    series = flair_series(flair[box], case.grid.crop(box).affine, "CROPPED")
    assert dice(seg_mask(dict(objects_of(analyze(series)))["seg"], series), case.mask[box]) > 0.8


def test_the_fuzzy_method_can_be_chosen(analyze):
    output = analyze(head().series(), brain_model="brain-fuzzy")
    assert output.result.model.startswith("brain-fuzzy@")
    assert output.result.quality is None
    assert dice(seg_mask(dict(objects_of(output))["seg"], head().series()), head().lesion) > 0.7

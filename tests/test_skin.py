import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from skimage import draw

from pillion_inference.analyses.skin_measures import measure
from pillion_inference.automata import threshold
from tests.support.outputs import dciodvfy_errors, printed
from tests.support.pictures import classified, corpus, corpus_gray, dermoscopy
from tests.support.studies import dice, needs_data, objects_of, of_kind, seg_mask, values


def shape_measures(mask, spacing=(1, 1)):
    return measure(mask, np.full((3, *mask.shape), 120, np.float32), np.array(spacing, float))


def filled(points, shape=(300, 300)):
    mask = np.zeros(shape, bool)
    mask[points] = True
    return mask


@given(st.floats(25, 70), st.floats(0, 3.1))
def test_an_ellipse_is_symmetric_at_any_size_and_angle(radius, angle):
    found = shape_measures(filled(draw.ellipse(150, 140, radius, 2 * radius, rotation=angle)))
    assert found["asymmetry"] < 0.02
    assert found["border_irregularity"] == pytest.approx(1.19, abs=0.04)  # Ramanujan's perimeter
    assert found["color_variation"] < 0.01


def test_the_measures_see_a_lopsided_shape_stretched_pixels_and_two_colors():
    assert shape_measures(filled(draw.polygon([20, 280, 280], [20, 20, 150])))["asymmetry"] > 0.2
    oval = filled(draw.ellipse(150, 150, 40, 80))
    assert shape_measures(oval, (2, 1))["border_irregularity"] == pytest.approx(1, abs=0.03)
    colors = np.zeros((3, 300, 300), np.float32)
    colors[:, :, 150:] = 255
    assert measure(oval, colors, np.ones(2))["color_variation"] == pytest.approx(50, abs=0.5)


def test_with_all_nine_counts_the_threshold_automaton_keeps_cells_with_four_to_six_neighbors():
    live = np.random.default_rng(0).random((60, 60)) < 0.5
    padded = np.pad(live, 1)
    counts = sum(padded[r : r + 60, c : c + 60].astype(int) for r, c in np.ndindex(3, 3)) - live
    assert set(counts.ravel()) == set(range(9))
    assert (threshold.step(live) == live & np.isin(counts, (4, 5, 6))).all()


def test_the_threshold_automaton_outlines_a_dark_spot_inside_a_black_frame():
    spot, lens = filled(draw.ellipse(140, 170, 40, 60)), filled(draw.disk((150, 150), 149))
    noise = np.random.default_rng(0).normal(0, 10, spot.shape)
    assert dice(threshold.segment(((200 - 90 * spot + noise) * lens).astype("f")), spot) > 0.95


@needs_data
def test_a_lesion_is_outlined_measured_and_scored_but_its_summary_has_no_score(analyze, tmp_path):
    case = classified("skin-isic")[0]
    image = dermoscopy(case.picture, PixelSpacing=[0.03, 0.03], Laterality="L")
    output = analyze([image])
    (finding,), (seg,) = output.document["findings"], of_kind(output, "seg")
    assert dice(seg_mask(seg, [image])[0], case.regions["lesion"].numpy()) > 0.85
    assert 2 < finding["long_axis_mm"] < 20
    score = output.document["scores"]["melanoma"]
    assert values(of_kind(output, "report")[0], "Melanoma score") == [
        pytest.approx(score, abs=0.006)
    ]
    assert {"asymmetry", "border_irregularity", "color_variation"} < set(finding["measures"])
    page = printed(of_kind(output, "summary")[0])
    assert "Left side of your body" in page and "elanoma" not in page.replace("skin-melanoma@", "")
    assert not [error for _, one in objects_of(output) for error in dciodvfy_errors(one, tmp_path)]


@needs_data
def test_a_large_photograph_and_the_threshold_method_give_the_same_lesion(analyze):
    case = classified("skin-isic")[0]
    truth = np.kron(case.regions["lesion"], np.ones((5, 5))) > 0
    photograph = {"SOPClassUID": uid.VLPhotographicImageStorage, "Modality": "XC"}
    image = dermoscopy(np.kron(case.picture, np.ones((5, 5))), **photograph)
    for model, least in (("skin", 0.85), ("threshold", 0.6)):
        output = analyze([image], skin_model=model)
        assert output.result.model.startswith(model) and output.result.findings[0].size_mm is None
        assert dice(seg_mask(of_kind(output, "seg")[0], [image])[0], truth) > least


@needs_data
def test_nothing_else_gets_a_skin_report_whatever_its_header_claims(analyze):
    (boat,), (slide,) = corpus("sc-photo-htj2k"), corpus("sc-histology-j2k")
    others = [np.moveaxis(one.pixel_array, 2, 0) for one in (boat, slide)]
    for case in ("dx-chest-dog-monochrome1", "cr-hip-jpeg-extended", "cr-chest-jpeg-baseline"):
        others.append(np.stack([corpus_gray(case)] * 3))
    for colors in others:
        result = analyze([dermoscopy(colors)]).result
        assert (result.analysis, result.outcome, result.scores) == ("skin", "declined", {})

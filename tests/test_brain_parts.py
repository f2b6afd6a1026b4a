"""Four sequences, from DICOM in to a SEG of three parts."""

import re
import subprocess

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from pillion_inference.registration import align
from pillion_inference.resampling import Grid, resample
from tests.support.outputs import printed
from tests.support.studies import (
    case_series,
    dice,
    mr_series,
    needs_data,
    objects_of,
    of_kind,
    reorient,
    seg_labels,
    val_cases,
)

pytestmark = needs_data
OTHERS = ("t1", "t1c", "t2")


@pytest.fixture(scope="module")
def case():
    return val_cases("brain-brats")[0]


@pytest.fixture(scope="module")
def output(case, analyze):
    return analyze([image for name in case.images for image in case_series(case, name)])


def nodded(case, degrees, millimetres):
    """The grid of a head that has moved."""
    motion, centre = np.eye(4), (case.grid.affine @ [*np.divide(case.grid.shape, 2), 1])[:3]
    motion[:3, :3] = Rotation.from_euler("xz", [degrees, -degrees], degrees=True).as_matrix()
    motion[:3, 3] = centre - motion[:3, :3] @ centre + millimetres
    return motion @ case.grid.affine


def test_the_parts_are_disjoint_segments_that_match_the_label(case, output):
    (seg,) = of_kind(output, "seg")
    names = [one.SegmentLabel.split(": ")[1] for one in seg.SegmentSequence]
    assert names == ["edema", "core", "enhancing"]
    parts = seg_labels(seg, case_series(case))
    assert all(dice(parts >= part, case.labels >= part) > 0.75 for part in (1, 2, 3))
    document = output.document
    finding = document["findings"][0]
    assert sum(finding["parts_ml"].values()) == pytest.approx(finding["volume_ml"], abs=0.2)
    assert f"enhancing {finding['parts_ml']['enhancing']} ml" in document["report"]
    assert not re.search("edema|enhanc|core", document["summary"])
    assert re.fullmatch(r"brain-flair@\w+\+brain-parts@\w+\+brain-type@\w+", document["model"])
    assert len(document["series_uids"]) == 4


def test_the_likely_type_is_for_the_radiologist_only(analyze):
    case = val_cases("brain-lgg")[1]
    output = analyze(case_series(case) + case_series(case, "t1c"))
    document = output.document
    assert set(document["scores"]) == {"glioma", "meningioma", "pituitary"}
    assert (
        "most resembles a glioma" in document["report"] and "only these three" in document["report"]
    )
    assert "T1 with contrast series 6" in document["report"]
    assert not re.search("glioma|tumor", printed(of_kind(output, "summary")[0]))


def test_it_abstains_from_a_type_on_pictures_that_it_does_not_know(case, analyze):
    noise = np.random.default_rng(0).integers(0, 255, case.grid.shape)
    report = analyze(case_series(case) + mr_series(noise, case.grid.affine, case.name, "t1c"))
    assert "None is suggested" in report.document["report"]


@pytest.mark.slow
def test_dciodvfy_finds_no_error(output, tmp_path):
    for kind, dataset in objects_of(output):
        dataset.save_as(tmp_path / kind, enforce_file_format=True)
        verdict = subprocess.run(["dciodvfy", tmp_path / kind], capture_output=True, text=True)
        assert re.findall("^Error.*", verdict.stderr, re.M) == [], kind


def test_a_head_that_moved_between_series_of_other_planes_gives_the_same_parts(
    case, output, analyze
):
    study = flair = case_series(case)
    for number, name in enumerate(OTHERS, start=1):
        affine = nodded(case, 2 * number, [3, -2 * number, 4])
        study = study + mr_series(*reorient(case.images[name], affine, (1, 0, 2)), case.name, name)
    moved, still = (seg_labels(of_kind(one, "seg")[0], flair) for one in (analyze(study), output))
    assert all(dice(moved >= part, still >= part) > 0.9 for part in (1, 2, 3))


@pytest.mark.parametrize("name", OTHERS)
def test_series_that_are_aligned_are_not_moved(case, name):
    scan = case.scan
    assert align(scan.companions[name].image, case.grid, scan.image, case.grid) is case.grid


def test_thick_slices_of_a_head_with_its_skull_are_aligned():
    lgg = next(one for one in val_cases("brain-lgg") if "t1" in one.images)
    t1, wrong = torch.from_numpy(lgg.images["t1"]).float(), nodded(lgg, 4, [5, -4, 3])
    found = align(t1, Grid(lgg.grid.shape, wrong), lgg.scan.image, lgg.grid)
    mask = torch.from_numpy(lgg.mask).float()
    assert dice(resample(mask, found, lgg.grid).numpy() > 0.5, lgg.mask) > 0.9


def test_a_companion_that_fits_nowhere_leaves_the_flair_result_and_a_note(case, analyze):
    noise = np.random.default_rng(0).integers(255, size=case.grid.shape)
    study = [image for name in ("flair", "t1", "t1c") for image in case_series(case, name)]
    output = analyze(study + mr_series(noise, case.grid.affine, case.name, "t2"))
    assert len(of_kind(output, "seg")[0].SegmentSequence) == 1
    assert "T2 could not be aligned" in output.document["report"]

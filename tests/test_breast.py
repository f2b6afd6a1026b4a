"""The shipped breast models, from DICOM in to SEG out."""

import json
import tracemalloc
from itertools import product

import numpy as np
import pydicom
import pytest
from PIL import Image

from pillion_inference.analyses.tomosynthesis import Mark, link
from tests.support.breasts import (
    case_picture,
    enlarged,
    mammogram,
    on_a_screen,
    region,
    tomosynthesis,
    ultrasound,
)
from tests.support.processes import pillion
from tests.support.studies import (
    DATA,
    dice,
    needs_data,
    of_kind,
    routed,
    seg_mask,
    val_cases,
    write,
)


def outline(output, image):
    segs = of_kind(output, "seg")
    return seg_mask(segs[0], [image])[0] if segs else np.zeros((image.Rows, image.Columns), bool)


def with_one_large_mass(name):
    return max(val_cases(name)[:20], key=lambda case: case.mask.sum() * (case.mask.mean() < 0.1))


@pytest.fixture(scope="module")
def mass():
    return with_one_large_mass("breast-inbreast")


@pytest.fixture(scope="module")
def clean(mass, analyze):
    image = case_picture(mass)
    return outline(analyze([image]), image)


@needs_data
def test_a_clear_mass_is_outlined(mass, clean):
    assert dice(clean, mass.mask[0]) > 0.8


@needs_data
@pytest.mark.parametrize("form", ["mirrored", "inverted", "labelled", "full-size"])
def test_the_outline_does_not_depend_on_how_a_mammogram_is_stored(form, mass, clean, analyze):
    pixels, expected, spacing = mass.images["picture"][0].copy(), clean, mass.grid.spacing[1]
    if form == "mirrored":
        pixels, expected = pixels[:, ::-1], clean[:, ::-1]
    elif form == "labelled":
        air = 20 if pixels[:, :100].mean() < pixels[:, -100:].mean() else -100
        pixels[20:50, air : air + 80 : 2] = 255
    elif form == "full-size":
        shape = (4084, round(pixels.shape[1] * 4084 / 800))
        pixels, expected = enlarged(pixels, shape), enlarged(clean, shape) > 0.5
        spacing *= 800 / 4084
    image = mammogram(255 - pixels if form == "inverted" else pixels, spacing=round(spacing, 5))
    if form == "inverted":
        image.PhotometricInterpretation = "MONOCHROME1"
    assert dice(outline(analyze([image]), image), expected) > 0.95


@needs_data
def test_a_lower_threshold_marks_more(mass, analyze):
    counts = [
        len(analyze([case_picture(mass)], mammography_min_score=score).result.findings)
        for score in (1, None, 0.05)
    ]
    assert 0 == counts[0] < counts[1] < counts[2]


@needs_data
def test_an_ultrasound_picture_is_found_on_its_screen(analyze):
    case = with_one_large_mass("breast-busi")
    bare = case_picture(case)
    expected = outline(analyze([bare]), bare)
    assert dice(expected, case.mask[0]) > 0.75
    screen, place = on_a_screen(case.images["picture"][0])
    for regions in (None, [region(80, 120, *expected.shape)]):
        image = ultrasound(screen, regions=regions)
        output = analyze([image])
        assert dice(outline(output, image)[place], expected) > 0.95
        assert (output.result.findings[0].size_mm is None) == (regions is None)


@needs_data
@pytest.mark.parametrize(
    ("wrap", "shows"),
    [
        *product([mammogram, ultrasound], ["nothing", "noise", "the other modality"]),
        (ultrasound, "chest"),
    ],
)
def test_a_picture_of_something_else_gets_no_verdict(wrap, shows, analyze):
    other = "breast-busi" if wrap is mammogram else "breast-inbreast"
    pixels = {
        "nothing": lambda: np.zeros((600, 500)),
        "noise": lambda: np.random.default_rng(0).integers(255, size=(600, 500)),
        "chest": lambda: np.array(
            Image.open(min((DATA / "chest-nih").rglob("*.webp"))).convert("L")
        ),
        "the other modality": lambda: val_cases(other)[0].images["picture"][0],
    }[shows]()
    assert analyze([wrap(pixels)]).result.outcome in ("declined", "unreliable")


def test_marks_are_linked_through_nearby_slabs_only():
    here, there = np.arange(100), np.arange(500, 600)
    marks = [Mark(0, 0.5, here), Mark(2, 0.7, here + 20), Mark(2, 0.9, there), Mark(7, 0.6, here)]
    assert [[mark.slab for mark in chain] for chain in link(marks)] == [[2], [2, 0], [7]]
    assert link([]) == []


@needs_data
def test_a_mass_in_some_slices_of_a_tomosynthesis_is_one_finding_there(mass, analyze):
    picture = mass.images["picture"][0]
    healed = np.where(
        enlarged(mass.mask[0], picture.shape) > 0, np.median(picture[picture > 40]), picture
    )
    volume = np.stack([picture if 16 <= n < 28 else healed for n in range(40)])
    study = [tomosynthesis((volume * 16).astype(np.uint16), round(mass.grid.spacing[1], 4))]
    output = analyze(study, tomosynthesis=True)
    marked = seg_mask(of_kind(output, "seg")[0], study)
    assert dice(marked[22], mass.mask[0]) > 0.8
    assert output.result.findings[0].extent.volume_ml > 1


@pytest.mark.slow
def test_a_tomosynthesis_is_decoded_a_slice_at_a_time():
    volume = np.zeros((16, 2500, 2000), np.uint16)
    (source,) = routed([tomosynthesis(volume, 0.1)], tomosynthesis=True).sources
    tracemalloc.start()
    voxels = source.decode()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert voxels.shape == (16, 625, 500)
    assert peak < 1.7 * volume.nbytes


@needs_data
def test_analyze_writes_every_object_of_a_study_with_two_analyses(mass, tmp_path, worker_address):
    pixels, spacing = mass.images["picture"][0], round(mass.grid.spacing[1], 4)
    echo = with_one_large_mass("breast-busi").images["picture"][0]
    study = [
        mammogram(pixels, spacing=spacing),
        mammogram(pixels[:, ::-1], side="R", spacing=spacing),
        ultrasound(echo),
    ]
    write(study, tmp_path / "in")
    environment = {"PILLION_WORKER_ADDRESS": worker_address}
    pillion("analyze", tmp_path / "in", "--out", tmp_path / "out", env=environment, check=True)
    (folder,) = (tmp_path / "out").iterdir()
    results = json.loads((folder / "result.json").read_text())["results"]
    assert [one["analysis"] for one in results] == ["mammography", "breast-ultrasound"]
    modalities = [pydicom.dcmread(file).Modality for file in folder.glob("*.dcm")]
    assert sorted(modalities) == ["DOC"] * 2 + ["OT"] * 3 + ["SEG"] * 3 + ["SR"] * 2
    assert sorted(file.name for file in folder.glob("*.pdf")) == ["summary-2.pdf", "summary.pdf"]

"""Nuclei, their measures and the score, from a microscope's picture or a slide to every object."""

import csv
import json
from functools import cache
from io import BytesIO, StringIO

import highdicom as hd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import draw

from pillion.reports.nuclei import Nuclei
from pillion_inference.analyses import nuclei
from pillion_inference.cases.classified import read_classified
from tests.support.console import Person, add_people, page_of
from tests.support.outputs import dciodvfy_errors, pixelmed_complaints, printed, sections
from tests.support.pictures import classified, corpus
from tests.support.processes import pillion
from tests.support.slides import micrograph, rgb, slide
from tests.support.studies import (
    DATA,
    dice,
    needs_data,
    objects_of,
    of_kind,
    seg_mask,
    val_cases,
    values,
    write,
)


def measured(mask, micrometers=None):
    table = nuclei.measure(
        nuclei.separate(mask.astype(np.float32), 0.5), np.full(mask.shape, 0.7, np.float32)
    )
    columns = dict(zip(nuclei.COLUMNS, table.T.astype(float), strict=True))
    return Nuclei(columns, mask.size, mask.size / 2, micrometers)


def drawn(*shapes):
    mask = np.zeros((100, 120), bool)
    for points in shapes:
        mask[points] = True
    return mask


@given(st.floats(8, 20), st.floats(0, 3.1))
def test_a_long_nucleus_stays_one_and_is_measured_at_any_size_and_angle(radius, angle):
    found = measured(
        drawn(draw.ellipse(50, 60, radius, 2 * radius, rotation=angle)), 0.5
    ).measures()
    assert found["nuclei"] == 1 and found["staining"] == pytest.approx(0.7)
    assert found["area_um2"] == pytest.approx(2 * np.pi * radius**2 / 4, rel=0.04)
    assert found["perimeter_um"] == pytest.approx(9.688 * radius / 2, rel=0.04)
    assert found["roundness"] == pytest.approx(0.84, abs=0.05)
    assert found["density_per_mm2"] == round(1 / (0.05 * 0.06))


@given(st.floats(0, 3.1))
def test_touching_nuclei_are_parted_and_one_that_the_edge_cuts_is_only_counted(angle):
    step = 9 * np.array([np.sin(angle), np.cos(angle)])
    pair = [draw.disk(np.array([50, 60]) + side * step, 11) for side in (-1, 1)]
    found = measured(drawn(*pair, draw.disk((0, 9), 6, shape=(100, 120)))).measures()
    assert found["nuclei"] == 3 and found["size_variation"] < 0.1
    assert not [name for name in found if "_um" in name or "_mm" in name]
    assert measured(drawn()).measures()["nuclei"] == 0


def breast():
    (case,) = (one for one in val_cases("nuclei-monuseg") if one.mask.shape[1] == 1000)
    return rgb(case.colors), case.mask[0]


@cache
def tumors():
    return list(read_classified(DATA / "histology-breakhis", "val", color=True))


@needs_data
def test_the_nuclei_of_other_patients_are_outlined(analyze):
    overlaps = []
    for case in val_cases("nuclei-monuseg"):
        (seg,) = of_kind(analyze([image := micrograph(rgb(case.colors))]), "seg")
        overlaps.append(dice(seg_mask(seg, [image]), case.mask))
    assert np.mean(overlaps) >= 0.8


def rows_of(output):
    return list(csv.DictReader(StringIO(output.files["nuclei.csv"].decode())))


@needs_data
def test_a_picture_gets_its_nuclei_measures_and_a_summary_without_cancer(analyze, tmp_path):
    pixels, _ = breast()
    output = analyze([image := micrograph(pixels, micrometers=0.25, Laterality="R")])
    (finding,), mask = output.document["findings"], seg_mask(*of_kind(output, "seg"), [image])[0]
    rows, measures, (report,) = rows_of(output), finding["measures"], of_kind(output, "report")
    assert [len(rows)] == [measures["nuclei"]] == values(report, "Number of nuclei")
    assert sum(float(row["area_px"]) for row in rows) == mask.sum()
    assert 15 < measures["area_um2"] < 80 and 0.1 < measures["nucleus_to_cytoplasm"] < 1
    assert 0.5 < measures["staining"] < 1.2  # in powers of ten
    assert [kind for kind, _ in output.written] == ["seg", "report", "key-image", "summary"]
    assert not [error for _, one in objects_of(output) for error in dciodvfy_errors(one, tmp_path)]
    assert not [line for line in pixelmed_complaints(report, tmp_path) if line.startswith("Error")]
    page = printed(*of_kind(output, "summary"))
    assert "From your right breast" in page
    assert not [word for word in ("ancer", "alignan", "arcinoma", "enign") if word in page]
    # It comes from a scanner that the classifier has never seen.
    assert "malignant" in output.document["scores"] and "malignant" not in measures
    assert "score is withheld" in output.document["report"]


@needs_data
def test_a_slide_gives_the_pictures_nuclei_once_each_on_its_own_tiles(analyze, tmp_path):
    pixels, _ = breast()
    piece, canvas = pixels[::2, ::2], np.full((700, 2100, 3), 255, np.uint8)
    canvas[100:600, 450:950] = piece  # across the first two of three fields
    levels = [slide(canvas, 0.5, tile=250), slide(canvas[::4, ::4], 2, form="jpeg")]
    output, alone = analyze(levels), analyze([image := micrograph(piece, micrometers=0.5)])
    (seg,) = (one for kind, one in output.written if kind == "seg")
    read = hd.seg.segread(BytesIO(seg.data))
    mask = read.get_total_pixel_matrix(combine_segments=True) > 0
    assert mask.shape == canvas.shape[:2] and mask.sum() == mask[100:600, 450:950].sum()
    assert dice(mask[100:600, 450:950], seg_mask(*of_kind(alone, "seg"), [image])[0]) > 0.9
    by_frame = seg_mask(read, levels[:1]).reshape(3, 9, 250, 250).swapaxes(1, 2).reshape(750, -1)
    assert (by_frame[:700, :2100] == mask).all()
    theirs = hd.utils.compute_plane_position_slide_per_frame(with_paths(levels[0]))
    for groups in read.PerFrameFunctionalGroupsSequence:
        frame = groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber
        assert places(groups.PlanePositionSlideSequence[0]) == pytest.approx(
            places(theirs[frame - 1][0])
        )
    centres = np.array([[float(row["row"]), float(row["column"])] for row in rows_of(output)])
    assert len(centres) == pytest.approx(len(rows_of(alone)), rel=0.1)
    assert mask[*centres.round().astype(int).T].mean() > 0.97
    assert len(np.unique(centres.round(), axis=0)) == len(centres)
    assert not [error for _, one in objects_of(output) for error in dciodvfy_errors(one, tmp_path)]
    assert not output.result.notes
    assert "1 of the 2 fields" in sections_of(analyze(levels, slide_fields=1))["Limits"]


def with_paths(image):
    image.NumberOfOpticalPaths, image.OpticalPathSequence = 1, [hd.sr.CodedConcept("1", "1", "1")]
    return image


def places(position):
    return [float(element.value) for element in position]


def sections_of(output):
    return sections({"report": output.document["report"].replace("\n ", " ")})


@needs_data
def test_what_is_no_stained_tissue_is_declined_whatever_its_header_claims(analyze):
    (boat,), glass = corpus("sc-photo-htj2k"), np.full((300, 300, 3), 240, np.uint8)
    gray = np.stack([breast()[0][..., 0]] * 3, axis=2)
    for pixels in (boat.pixel_array, glass, gray, rgb(classified("skin-isic")[0].picture)):
        result = analyze([micrograph(pixels)]).result
        assert (result.analysis, result.outcome, result.scores) == ("histology", "declined", {})


@needs_data
def test_a_field_at_a_slides_low_power_is_no_stranger(analyze):
    result = analyze([slide(np.tile(breast()[0][::2, ::2], (2, 2, 1)), 0.5)]).result
    assert result.outcome == "findings" and not result.notes


@needs_data
def test_a_damaged_tile_declines_its_slide(analyze):
    image = slide(breast()[0][:512, :512], 0.5, form="jpeg")
    image.PixelData = image.PixelData.replace(b"\xff\xd8\xff", b"\0\0\0")
    assert "cannot be decoded" in analyze([image]).result.reason


@needs_data
def test_a_smear_gets_the_cytology_rules_and_no_score(analyze):
    image = micrograph(breast()[0][:300, :300], micrometers=0.25, SeriesDescription="FNA")
    document = analyze([image]).document
    assert (document["scores"], document["rules"]["base"]) == ({}, "cytology")
    assert set(document["rules"]["measured"]) == {"cell_size", "cell_shape"}


@needs_data
def test_the_command_takes_signs_and_writes_the_tables(
    worker, worker_address, tmp_path, monkeypatch
):
    monkeypatch.setenv("PILLION_WORKER_ADDRESS", worker_address)
    folder = write([image := micrograph(rgb(tumors()[0].picture))], tmp_path / "in")
    command = ["analyze", folder, "--out", tmp_path, "--sign", "fat_invasion"]
    pillion(*command, "--sign", "atypical_mitoses=yes", check=True)
    out = tmp_path / image.StudyInstanceUID
    (result,) = json.loads((out / "result.json").read_text())["results"]
    assert result["rules"]["conclusion"] == "invasive carcinoma"
    assert result["rules"]["disagrees"] == (result["scores"]["malignant"] < 0.5)
    assert "µm" not in result["report"] and "scale unknown" in result["report"]
    (row,) = csv.DictReader((out / "measures.csv").read_text().splitlines())
    assert float(row["nuclei"]) == len((out / "nuclei.csv").read_text().splitlines()) - 1
    write([micrograph(rgb(tumors()[1].picture), "OTHER")], folder)
    assert "describes one study" in pillion(*command).stderr


@needs_data
@pytest.mark.slow
def test_signs_from_the_console_reach_the_verified_report_and_never_the_summary(start, pacs):
    service, images = start(), [micrograph(rgb(tumors()[0].picture))]
    add_people(service.ledger, "rita", "sam", "ada")
    service.send(images)
    service.settle(images)
    rita, sam, ada = (Person(service, name) for name in ("rita", "sam", "ada"))
    before, base = sam.get(page_of(images)), f"{page_of(images)}/results/1"
    assert "Not enough evidence" in before.text
    assert rita.get(f"{base}/files/nuclei.csv").text.startswith("finding,row,column")
    clash = {"sign-dilated_ducts": "yes", "sign-periductal_fibrosis": "yes"}
    assert "exclude each other" in rita.submit(f"{base}/signs", **clash).text
    signs = {"sign-fat_invasion": "yes", "sign-atypical_mitoses": "yes", "sign-necrosis": ""}
    assert ada.submit(f"{base}/signs", **signs).status_code == 403
    assert rita.submit(f"{base}/signs", **signs).status_code == 303
    assert sam.review(images, "accepted", before).status_code == 409
    assert sam.review(images, "accepted").status_code == 303
    assert rita.submit(f"{base}/signs").status_code == 409
    service.settle(images)
    report, summary = pacs.received[-2:]
    assert report.VerificationFlag == "VERIFIED"
    assert "invasive carcinoma 0.70" in report.to_json() and "arcinoma" not in printed(summary)

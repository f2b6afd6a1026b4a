from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from pillion.analyzer.inputs import load
from pillion.analyzer.worker_client import WorkerClient, WorkerUnpreparedError
from pillion.config import Settings
from pillion.reports.knowledge import knowledge_for
from pillion.worker_process import run_worker
from tests.support.outputs import dciodvfy_errors, false_sentences, printed, sections
from tests.support.pictures import classified, corpus, corpus_gray, laterals, radiograph
from tests.support.studies import (
    content,
    head,
    needs_data,
    objects_of,
    of_kind,
    pipeline_on,
    routed,
)

pytestmark = needs_data
WELL_TOLD = {"atelectasis", "cardiomegaly", "edema", "effusion", "pneumothorax"}


def pictures(finding):
    return [one.picture[0].numpy() for one in classified("chest-nih") if finding in one.classes]


@pytest.fixture(scope="module")
def large_heart(analyze):
    """The first val picture with cardiomegaly that the model finds it in."""
    for pixels in pictures("cardiomegaly")[:4]:
        output = analyze([radiograph(pixels)])
        if "cardiomegaly" in [one.kind for one in output.result.findings]:
            return pixels, output
    pytest.fail("cardiomegaly was missed four times in a row")


def test_a_finding_gets_a_checked_draft_a_heat_map_and_a_summary(large_heart, tmp_path):
    _, output = large_heart
    result, report = output.result, sections(output.document)
    assert list(output.document["scores"]) == sorted(knowledge_for("chest").classes)
    found = [one.kind for one in result.findings]
    assert set(result.assessed) >= WELL_TOLD and {"hernia", "fibrosis"}.isdisjoint(result.assessed)
    assert not false_sentences(report["Findings"], found, result.assessed)
    assert "pneumothorax" in report["Looked for"] and "hernia" in report["Not assessed"].lower()
    assert [kind for kind, _ in objects_of(output)] == [
        "report",
        *["key-image"] * len(found),
        "summary",
    ]
    (sr,), (summary,) = of_kind(output, "report"), of_kind(output, "summary")
    codes = [
        one.ConceptCodeSequence[0] for one in content(sr, "Finding") if one.ValueType == "CODE"
    ]
    assert "8186001" in [code.CodeValue for code in codes]
    assert "heart may look wide" in printed(summary) and "Your left" in printed(summary)
    key = of_kind(output, "key-image")[found.index("cardiomegaly")].pixel_array[:768].astype(int)
    row, column = np.argwhere(key[..., 0] - key[..., 2] > 90).mean(axis=0) / 768
    assert 0.4 < row < 0.75 and 0.42 < column < 0.68  # on the heart
    assert not [error for _, one in objects_of(output) for error in dciodvfy_errors(one, tmp_path)]


@pytest.mark.parametrize("form", ["inverted", "large", "collimated", "anonymized"])
def test_the_scores_do_not_depend_on_how_the_picture_is_stored(large_heart, analyze, form):
    pixels, clean = large_heart
    large = np.asarray(Image.fromarray(pixels).resize((2500, 2300), Image.Resampling.BICUBIC))
    image = {
        "inverted": radiograph(pixels, photometric="MONOCHROME1", Modality="CR"),
        "large": radiograph(large.clip(0, 255)),
        "collimated": radiograph(np.pad(pixels, ((20, 60), (70, 30)))),
        "anonymized": radiograph(pixels, BodyPartExamined=None, ViewPosition=None),
    }[form]
    assert analyze([image]).result.scores == pytest.approx(clean.result.scores, abs=0.1)


def test_a_second_frontal_doubles_no_finding_and_a_lateral_is_left_out(large_heart, analyze):
    pixels, alone = large_heart
    study = [
        radiograph(pixels),
        radiograph(pixels[4:], name="again", InstanceNumber=2),
        radiograph(laterals()[0], name="side", InstanceNumber=3, ViewPosition="LL"),
    ]
    result = analyze(study).result
    kinds = [one.kind for one in result.findings]
    assert len(kinds) == len(set(kinds)) and {one.kind for one in alone.result.findings} <= {*kinds}
    assert result.notes == ("image 3 of series 1 cannot be used: it is not a frontal view",)


def test_a_corrected_orientation_is_another_input():
    forms = (radiograph(np.eye(99), PatientOrientation=[right, "F"]) for right in "LR")
    assert len({load(routed([image])).digest for image in forms}) == 2


@pytest.mark.parametrize("case", ["cr-chest-monochrome1-j2k", "cr-chest-jpeg-baseline"])
def test_other_hospitals_chests_are_read(analyze, case):
    assert analyze(corpus(case)).result.outcome in ("findings", "nothing-found")


def test_nothing_else_gets_a_chest_report_whatever_its_header_claims(analyze):
    cases = (
        "dx-chest-dog-monochrome1",
        "cr-hip-jpeg-extended",
        "sc-photo-htj2k",
        "mg-film-mlo-j2k",
    )
    upside_down = pictures("effusion")[0][::-1]
    for pixels in (*laterals(), *map(corpus_gray, cases), upside_down):
        output = analyze([radiograph(pixels)])
        assert (output.result.analysis, output.result.outcome) == ("chest", "declined")
        assert [kind for kind, _ in objects_of(output)] == ["report"] and not output.result.scores


def test_a_radiograph_that_nobody_called_a_chest_sends_nothing_to_the_pacs(analyze):
    for part in ("HIP", None):
        output = analyze([radiograph(corpus_gray("cr-hip-jpeg-extended"), BodyPartExamined=part)])
        assert (output.result.analysis, output.result.outcome) == (None, "declined")
        assert not objects_of(output)


@pytest.mark.slow
def test_a_missing_encoder_stops_only_what_needs_it(tmp_path):
    with (
        run_worker(None, Settings(encoder_dir=tmp_path), brief=True) as address,
        closing(WorkerClient(address, Settings(), patience=120)) as worker,
    ):
        with pytest.raises(WorkerUnpreparedError, match="run `pillion models fetch`"):
            pipeline_on(worker).analyze(routed([radiograph(pictures("edema")[0])]), "test")
        brain = pipeline_on(worker).analyze(routed(head().series()), "test")
    assert brain.result.outcome == "findings"

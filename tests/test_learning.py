"""From a radiologist's decision to a model of the site's own, and back."""

import gzip
import json
from datetime import datetime

import numpy as np
import pydicom
import pytest
from typer.testing import CliRunner

from pillion.analyzer.learning import Learner
from pillion.analyzer.role import Analyzer
from pillion.analyzer.worker_client import Segmentation
from pillion.cli import app
from pillion.config import Settings
from pillion.dicom.instances import encode
from pillion.intake import Intake
from pillion.logs import study_id
from pillion.reports.result import Review, Verdict
from pillion.state.audit import Entry
from pillion.state.opening import open_ledger, open_queue, open_store
from pillion.state.retention import Retention
from pillion.state.reviews import Decided
from pillion.state.search import Query
from pillion.state.states import ANALYZE, LEARN
from pillion.state.versions import VersionError
from pillion.training_cases import TrainingCase
from pillion_inference.cases import read_cases
from pillion_protos.worker_pb2 import Lesion
from tests.support.breasts import mammogram, on_a_screen, region, tomosynthesis, ultrasound
from tests.support.console import Person, add_people
from tests.support.drawn import SAVED_BY_OHIF, by_highdicom
from tests.support.pictures import dermoscopy
from tests.support.processes import pillion
from tests.support.studies import head, pipeline_on, routed, small_series, write

SHAPE = (24, 7, 9)  # of a small series
DRAWN = np.zeros(SHAPE, bool)
DRAWN[5:9, 1:4, 2:8] = True


def corner(shape):
    mask = np.zeros(shape, bool)
    mask[:2, :4, :3] = True
    return mask


class Worker:
    """It marks a corner of whatever it gets, unless told otherwise."""

    marks, doubt = True, None

    def analyze(self, request):
        voxels = request.image.voxels[: 1 if request.color else None]
        labels = (corner(voxels.shape) & self.marks).astype(np.uint8)
        return Segmentation("stand-in@1", labels, [Lesion(score=0.9)] * self.marks, 1, self.doubt)


class Site:
    """The service's own steps, each run at once."""

    def __init__(self, folder, **settings):
        self.settings = Settings(data_dir=folder, quiet_seconds=0, **settings)
        self.ledger, self.store = open_ledger(self.settings), open_store(self.settings)
        self.worker, self.folder = Worker(), folder

    def send(self, objects):
        ledger, store, settings = self.ledger, self.store, self.settings
        for one in objects:
            self.study = Intake(settings, ledger.images, store).keep(encode(one), 0)
        analyzer = Analyzer(ledger, store, open_queue(settings), pipeline_on(self.worker), settings)
        analyzer(ledger.jobs.claim(ANALYZE, self.study))
        return self.learn()

    def review(self, verdict, edited=False):
        details = self.ledger.history.details(self.study)
        report = [one for one in details.objects if one.kind == "report"][-1]
        review = Review(Verdict(verdict), "Rita", datetime.now(), edited)
        decided = Decided(self.study, report.result, report.sop_uid, review, "", None, [])
        self.ledger.reviews.record(decided, Entry.of_command(verdict), learn=True)
        return self.learn()

    def learn(self):
        """The origin and the outline of each of the study's cases."""
        if job := self.ledger.jobs.claim(LEARN, self.study):
            Learner(self.ledger, self.store, self.settings)(job)
        rows = self.ledger.cases.all()
        assert len(list(self.folder.glob("store/cases/*"))) == len(rows)
        own = [one for one in rows if one.study == self.study]
        return [(one.origin, TrainingCase.decode(self.store.get(one.key)).mask) for one in own]

    def expire(self):
        self.ledger.results.abandon("pacs")
        assert Retention(self.ledger.images, self.store, 0).delete_expired()

    @property
    def alerts(self):
        return " ".join(one.text for one in self.ledger.history.details(self.study).alerts)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "data", learning=True, tomosynthesis=True)


def command(folder, *words):
    return CliRunner().invoke(app, [*map(str, words), "--data-dir", str(folder)])


def test_nothing_is_kept_unless_the_site_has_turned_learning_on(tmp_path):
    site, series = Site(tmp_path / "data"), small_series()
    assert site.send([*series, by_highdicom(series, DRAWN)]) == site.review("accepted") == []
    exported = command(site.folder, "export", "--out", tmp_path / "out")
    assert exported.exit_code == 2 and "learning: true" in exported.output


def test_only_a_result_accepted_as_it_is_stays_a_case(site):
    assert site.send(small_series()) == []
    for taken_back in (("rejected",), ("accepted", True)):
        np.testing.assert_equal(site.review("accepted"), [("accepted", corner(SHAPE))])
        assert site.review(*taken_back) == []


def test_an_accepted_nothing_found_teaches_that_there_is_nothing(site):
    site.worker.marks = False
    site.send(small_series())
    np.testing.assert_equal(site.review("accepted"), [("accepted", np.zeros(SHAPE, bool))])


@pytest.mark.parametrize("drawn", [DRAWN, DRAWN & False], ids=["a lesion", "none"])
def test_a_withheld_result_teaches_only_once_it_is_drawn(site, drawn):
    site.worker.doubt, series = "unsure", small_series()
    assert site.send(series) == site.review("accepted") == []
    np.testing.assert_equal(site.send([by_highdicom(series, drawn)]), [("corrected", drawn)])


def test_a_viewers_seg_leaves_the_study_filed_as_its_images_say(site):
    filed = {"PatientName": "Łuk^Søren", "IssuerOfPatientID": "HERE", "StudyDescription": "Head"}
    site.send(series := small_series(AccessionNumber="A-1", **filed))
    (before,), seg = site.ledger.history.named([site.study]), by_highdicom(series, DRAWN)
    for keyword in ("IssuerOfPatientID", "StudyDescription", "AccessionNumber"):
        setattr(seg, keyword, "")
    site.send([seg])
    for words in ("a-1", "luk soren", "ŁUK søren"):
        ((after, _),) = site.ledger.search.page(Query(words, words), 9)
    assert after.description == "Head"
    assert after.patient == before.patient == site.ledger.cases.all()[0].patient


def test_the_latest_correction_outranks_any_verdict_and_makes_no_new_result(site):
    series = small_series()
    site.send(series)
    site.review("accepted")
    for hour, mask in enumerate([DRAWN, ~DRAWN, DRAWN & False], start=1):
        seg = by_highdicom(series, mask, series_instance_uid="1.2", sop_instance_uid=f"1.2.{hour}")
        seg.ContentTime = f"0{hour}0000"
        np.testing.assert_equal(site.send([seg]), [("corrected", mask)])
    np.testing.assert_equal(site.review("rejected"), [("corrected", mask)])
    assert len(site.ledger.history.details(site.study).results) == 1 and not site.alerts


def test_our_own_outline_saved_unchanged_is_no_correction(site):
    series = small_series()
    assert site.send([*series, by_highdicom(series, corner(SHAPE))]) == []


def test_a_seg_that_cannot_be_used_says_why(site):
    series, other = small_series(), small_series(SeriesInstanceUID="1.2.3")
    damaged = by_highdicom(series, DRAWN)
    damaged.PixelData = damaged.PixelData[:4]
    site.send(series)
    for seg, why in (
        (damaged, "it is damaged"),
        (by_highdicom(series, DRAWN, ["Ventricles"]), "named like 'tumor'"),
        (by_highdicom(other, DRAWN), "its images were not analyzed"),
    ):
        assert site.send([seg]) == [] and why in site.alerts


def test_a_revision_takes_back_what_was_accepted_before_it(site):
    series = small_series(slices=25)
    site.send(series[:24])
    assert site.review("accepted")
    assert site.send(series[24:]) == []


def test_a_case_outlives_its_study_and_can_still_be_corrected(site):
    series = small_series()
    site.send(series)
    accepted = site.review("accepted")
    site.expire()
    np.testing.assert_equal(site.send(series), accepted)
    site.expire()
    np.testing.assert_equal(site.send([seg := by_highdicom(series, DRAWN)]), accepted)
    assert accepted and "no longer kept" in site.alerts
    np.testing.assert_equal(site.send([*series, seg]), [("corrected", DRAWN)])


def test_a_dropped_case_does_not_come_back(site):
    series = small_series()
    assert site.send([*series, by_highdicom(series, DRAWN)])
    site.store.delete(*site.ledger.cases.drop(site.study, Entry.of_command("drop")))
    assert site.send(series) == site.review("accepted") == []


def test_each_half_of_a_split_screen_keeps_its_own_outline(site):
    pixels = np.random.default_rng(0).integers(255, size=(300, 500))
    site.send([ultrasound(pixels, regions=[region(40, n, 200, 220) for n in (10, 260)])])
    np.testing.assert_equal(site.review("accepted"), [("accepted", corner((1, 200, 220)))] * 2)


def test_tomosynthesis_is_not_mixed_into_the_mammograms(site):
    site.send([tomosynthesis(np.ones((12, 300, 200), np.uint16), 0.5)])
    assert site.ledger.history.details(site.study).results[0].outcome == "findings"
    assert site.review("accepted") == []


def test_an_export_names_nobody_and_keeps_a_patient_on_one_side(site, tmp_path):
    secrets = ["Roe", "MRN", "ACC7", "19700101", "2026", "1.2.826"]
    for number, patient in enumerate("ABCAB"):
        known = {"PatientName": "Roe^Jo", "PatientID": f"MRN{patient}", "AccessionNumber": "ACC7"}
        series = small_series(f"STUDY{number}", **known)
        site.send([*series, by_highdicom(series, DRAWN)])
        secrets += [site.study, site.ledger.history.studies(site.study)[0].patient]
    exported = command(site.folder, "export", "--out", out := tmp_path / "out")
    assert "3 cases to train on, and 2 held out" in exported.output
    for file in filter(lambda one: one.is_file(), out.rglob("*")):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        said = str(file.relative_to(out)).encode() + data
        assert not [one for one in secrets if one.encode() in said]
    train, val = (list(read_cases(out / "brain", split)) for split in ("train", "val"))
    assert len({one.patient for one in val} - {one.patient for one in train}) == 1
    source = routed(series).sources[0]
    np.testing.assert_equal((val[1].images["flair"], val[1].mask), (source.decode(), DRAWN))
    np.testing.assert_allclose(val[1].grid.affine, source.affine)
    assert "not empty" in command(site.folder, "export", "--out", out).output


def test_pictures_are_exported_as_the_worker_saw_them(site, tmp_path):
    random = np.random.default_rng(0)
    colors, echo = random.integers(255, size=(3, 60, 80)), random.integers(40, 200, (300, 400))
    unscaled = mammogram(np.ones((4100, 40)), "UNSCALED", spacing=None)
    for image in (dermoscopy(colors), ultrasound(on_a_screen(echo)[0]), unscaled):
        site.send([image])
        site.review("accepted")
    command(site.folder, "export", "--out", tmp_path / "out")
    (skin,), (cropped,), (reduced,) = (
        read_cases(tmp_path / "out" / name, "train")
        for name in ("skin", "breast-ultrasound", "mammography")
    )
    np.testing.assert_equal(skin.colors.numpy(), colors)
    np.testing.assert_allclose(cropped.images["picture"][0], echo, atol=0.01)  # with no banner
    assert reduced.grid.shape[1] < 4100 and not reduced.calibrated


def test_a_rollback_restores_the_version_before(ledger, clock):
    versions, entry = ledger.versions, Entry.of_command("test")

    def in_use():
        return [one.name for one in versions.in_use().values()]

    for name in ("first", "second"):
        before, described = in_use(), {"name": name, "kind": "skin", "analysis": "skin"}
        versions.add(described, "key", entry)
        assert in_use() == before
        clock.now += 1
        versions.promote(name, entry)
    for change, name in ((versions.roll_back, "first"), (versions.promote, "third")):
        with pytest.raises(VersionError, match=name):
            change(name, entry)
    for name in ("second", "first"):
        assert in_use() == [name]
        versions.roll_back(name, entry)
    assert in_use() == []


@pytest.mark.slow
def test_the_loop_changes_the_model_only_when_a_person_says_so(start, worker_address, tmp_path):
    service, cases, tuned = start(learning=True), tmp_path / "cases", tmp_path / "tuned"

    def model_for(images):
        service.send(images)
        service.settle(images)
        (result,) = service.ledger.history.details(study_id(images[0].StudyInstanceUID)).results
        return result.document["model"]

    def run(*words):
        done = command(service.data, *words)
        assert done.exit_code == 0, done.output
        return done.output

    corrected, accepted = head().series(), head().series("ACCEPTED")
    seg = pydicom.dcmread(SAVED_BY_OHIF / "labelmap.dcm")
    seg.compress(seg.file_meta.TransferSyntaxUID, np.roll(seg.pixel_array, 1, axis=2))
    shipped = model_for([*corrected, seg])
    model_for(accepted)
    add_people(service.ledger, "rita")
    Person(service, "rita").review(accepted, "accepted")
    service.settle(accepted)
    assert [one.origin for one in service.ledger.cases.all()] == ["corrected", "accepted"]

    run("export", "--out", cases)
    trained = pillion(
        "train", "--from", "brain-flair", "--data", cases, "--out", tuned, "--steps", 1
    )
    assert "1 held-out patient: too few to tell" in trained.stdout, trained.stderr
    compared = json.loads((tuned / "comparison.json").read_text())
    own = compared["after"]["model"]
    assert compared["before"]["model"] == shipped != own and compared["after"]["dice"] > 0.9

    assert f"Added {own}" in run("models", "add", tuned)
    assert run("models", "list") == f"{own}  unused  {compared['verdict']}\n"
    assert model_for(head().series("ADDED")) == shipped
    run("models", "promote", own)
    assert f"{own}  in use" in run("models", "list")
    assert model_for(head().series("PROMOTED")) == own
    assert model_for(accepted) == shipped  # a result that stands is not made again
    run("models", "rollback", own)
    assert model_for(head().series("ROLLED BACK")) == shipped

    words = ["analyze", write(corrected, tmp_path / "in"), "--out", tmp_path, "--model", tuned]
    CliRunner().invoke(app, map(str, words), env={"PILLION_WORKER_ADDRESS": worker_address})
    (written,) = tmp_path.glob("*/result.json")
    assert json.loads(written.read_text())["results"][0]["model"] == own

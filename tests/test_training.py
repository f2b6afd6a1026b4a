"""Cases, training and evaluation, for people who bring their own data."""

import csv
import json
from itertools import islice

import nibabel
import numpy as np
import pytest
import safetensors.torch
import torch
import yaml

from pillion_inference.analyses import Lesion, Segmentation
from pillion_inference.analyses.views import VIEWERS
from pillion_inference.cases import read_cases
from pillion_inference.evaluation.overlap import mean_with_interval, overlap_metrics
from pillion_inference.evaluation.scoring import Marks, marks_of, threshold_at
from pillion_inference.models.folders import RECIPE, SHIPPED, WEIGHTS
from pillion_inference.models.outliners import load_model
from pillion_inference.models.recipe import Recipe, Schedule
from pillion_inference.training import fine_tuning
from pillion_inference.training.outliner_run import stages
from pillion_inference.training.run import Run
from pillion_inference.training.trainer import Trainer
from tests.support.processes import pillion
from tests.support.studies import DATA, needs_data, val_cases

CPU = torch.device("cpu")
BRIEF = {"data": {"own": 1}, "steps": 2, "batch": 2, "validate_every": 2}


def decathlon(folder, cases):
    """As the brain task of the Decathlon is laid out."""
    order = ("flair", "t1", "t1c", "t2")
    for name in ("imagesTr", "labelsTr"):
        (folder / name).mkdir(parents=True)
    entries = []
    for case in cases:
        affine = np.diag([-1, -1, 1, 1]) @ case.grid.affine[:, [2, 1, 0, 3]]
        entries.append({kind: f"./{kind}sTr/{case.name}.nii.gz" for kind in ("image", "label")})
        images = np.stack([case.images[name] for name in order])
        for kind, voxels in (("image", images), ("label", case.labels)):
            nibabel.save(nibabel.Nifti1Image(voxels.T, affine), folder / entries[-1][kind])
    index = {
        "modality": dict(enumerate(["FLAIR", "T1w", "t1gd", "T2w"])),
        "labels": dict(
            enumerate(["background", "edema", "non-enhancing tumor", "enhancing tumour"])
        ),
        "training": entries,
    }
    (folder / "dataset.json").write_text(json.dumps(index))
    return folder


def some_pictures(folder, name):
    """A table as a spreadsheet saves it, with a few rows of an image set."""
    with (DATA / name / "cases.csv").open() as file:
        rows = list(islice((row for row in csv.DictReader(file) if row["mask"]), 4))
    folder.mkdir()
    with (folder / "cases.csv").open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(["case_id", "split", "image", "mask"])
        for row, split in zip(rows, ["train", "train", "Val ", "val"], strict=True):
            table.writerow(
                [f"={row['case_id']}", split, DATA / name / row["image"], DATA / name / row["mask"]]
            )
    return folder


def brief_recipe(name):
    recipe = yaml.safe_load((SHIPPED / name / RECIPE).read_text())
    recipe["training"] |= BRIEF
    if "flair_check" in recipe:
        recipe["flair_check"] |= BRIEF
    if "detector" in recipe:
        recipe["detector"]["training"] |= BRIEF
    return recipe


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    return decathlon(tmp_path_factory.mktemp("data") / "own", val_cases("brain-brats")[:3])


@needs_data
def test_a_decathlon_folder_gives_the_same_cases(heads):
    train, val = (list(read_cases(heads, split)) for split in ("train", "val"))
    assert (len(train), len(val)) == (2, 1)
    originals = {case.name: case for case in val_cases("brain-brats")}
    for case in train + val:
        np.testing.assert_equal(case.images, originals[case.name].images)
        np.testing.assert_equal(case.labels, originals[case.name].labels)
        np.testing.assert_allclose(case.grid.affine, originals[case.name].grid.affine)


@needs_data
@pytest.mark.slow
def test_train_writes_a_model_and_resumes(heads, tmp_path):
    recipe, weights = brief_recipe("brain-flair"), []
    for steps in (2, 4):
        recipe["training"]["steps"] = steps
        (tmp_path / RECIPE).write_text(yaml.safe_dump(recipe))
        run = pillion("train", tmp_path / RECIPE, "--data", heads.parent, "--out", tmp_path / "new")
        assert run.returncode == 0, run.stderr
        assert run.stdout.count("automaton: step") == 1
        assert f"automaton: step {steps}," in run.stdout
        weights.append(load_model(tmp_path / "new", CPU).automaton.automata[-1].update.weight)
    assert 0 < weights[0].norm() < weights[1].norm()


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("name", ["brain-parts", "brain-fuzzy", "mammography", "breast-ultrasound"])
def test_every_kind_of_model_trains_on_from_the_shipped_one(name, heads, tmp_path):
    pictures = {"mammography": "breast-inbreast", "breast-ultrasound": "breast-busi"}.get(name)
    data = some_pictures(tmp_path / "own", pictures) if pictures else heads
    recipe = Recipe.model_validate(brief_recipe(name))
    for _, trainer in stages(recipe, Run(data.parent, tmp_path / "new", CPU, SHIPPED / name)):
        assert np.isfinite([progress.loss for progress in trainer.run()]).all()
    new, old = (
        torch.cat([p.flatten() for p in load_model(folder, CPU).automaton.parameters()])
        for folder in (tmp_path / "new", SHIPPED / name)
    )
    assert 0 < (new - old).norm() < 0.05 * old.norm()


def fine_tune(name, data, out):
    data = fine_tuning.site_set(SHIPPED / name, data)
    for _, trainer in fine_tuning.stages(
        SHIPPED / name, data, Run(data, out, CPU, SHIPPED / name), 1
    ):
        list(trainer.run())
    return load_model(SHIPPED / name, CPU), load_model(out, CPU)


@needs_data
@pytest.mark.slow
def test_fine_tuning_a_detector_leaves_pictures_as_familiar_as_they_were(tmp_path):
    name, data = "breast-ultrasound", some_pictures(tmp_path / "own", "breast-busi")
    old, new = fine_tune(name, data, tmp_path / "new")
    assert not torch.equal(old.detector.head.weight, new.detector.head.weight)
    scan = next(read_cases(data, "val")).scan
    view = VIEWERS[name](scan.image[0], scan.pixel_spacing)
    before, after = (
        one.resemblance.strangeness(one.detector.describe(view.standardized, view.tissue))
        for one in (old, new)
    )
    assert after == pytest.approx(before, rel=1e-4)
    with pytest.raises(ValueError, match="holds a model"):  # and is not passed off as a new run
        fine_tune(name, data, tmp_path / "new")


@pytest.mark.parametrize(
    ("name", "why"), [("chest", "does not learn from outlines"), ("skin", "pillion export")]
)
def test_fine_tuning_says_what_it_lacks(name, why, tmp_path):
    with pytest.raises(ValueError, match=why):
        fine_tuning.site_set(SHIPPED / name, tmp_path)


def test_training_does_not_overwrite_a_finished_model(tmp_path):
    (tmp_path / WEIGHTS).write_bytes(b"kept")
    with pytest.raises(ValueError, match="holds a model"):
        next(stages(Recipe.model_validate(brief_recipe("brain-fuzzy")), Run(DATA, tmp_path, CPU)))


class Line:
    """A task whose val scores are given."""

    def __init__(self, scores):
        torch.manual_seed(0)
        self.network, self.scores, self.judged = torch.nn.Linear(3, 1), iter(scores), []

    def losses(self, random):
        while True:
            yield (self.network(torch.randn(4, 3)) - random.random()).square().mean()

    def validate(self):
        self.judged.append(self.network.weight.detach().clone())
        return {"own": next(self.scores)}


SCHEDULE = Schedule(
    data={"own": 1}, steps=50, batch=1, learning_rate=1, validate_every=10, patience=2
)


def test_training_stops_early_and_keeps_the_best_weights(tmp_path):
    task = Line([0.1, 0.9, 0.5, 0.8, 1.0])
    *_, last = Trainer(task, SCHEDULE, tmp_path / WEIGHTS).run()
    assert last.step == 40
    assert torch.equal(safetensors.torch.load_file(tmp_path / WEIGHTS)["weight"], task.judged[1])


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    list(Trainer(unbroken := Line(range(5)), SCHEDULE, tmp_path / "one").run())
    list(islice(Trainer(Line(range(5)), SCHEDULE, tmp_path / "two").run(), 27))
    list(Trainer(resumed := Line(range(2, 5)), SCHEDULE, tmp_path / "two").run())
    assert torch.equal(resumed.judged[-1], unbroken.judged[-1])


def test_the_overlap_figures_of_two_squares():
    truth, found = np.zeros((2, 1, 20, 20), bool)
    truth[0, 5:15, 5:15] = found[0, 5:15, 7:17] = True
    assert overlap_metrics(found, truth, [9, 1, 1.5]) == pytest.approx(
        {
            "Dice": 0.8,
            "mIoU": (80 / 120 + 280 / 320) / 2,
            "accuracy": 0.9,
            "sensitivity": 0.8,
            "specificity": 280 / 300,
            "HD95": 3,
        }
    )


def test_froc_counts_a_lesion_once_and_nothing_that_was_withheld():
    truth, labels = np.zeros((1, 40, 40), bool), np.zeros((1, 40, 40), np.uint8)
    truth[0, :10, :10] = truth[0, 30:, 30:] = True
    labels[0, :4, :4], labels[0, 20:24, :4], labels[0, 5:9, 5:9] = 1, 2, 3
    lesions = [Lesion(0.9), Lesion(0.7), Lesion(0.6)]
    marks = marks_of(Segmentation(labels, lesions, 1, None), truth)
    assert marks == Marks([0.9, 0], [0.7])
    assert marks_of(Segmentation(labels, lesions, 1, "unsure"), truth) == Marks([0, 0], [])
    assert [threshold_at([0.2, 0.7, 0.8], 2, rate) for rate in (0, 0.5, 2)] == [
        0.8,
        0.7,
        0,
    ]


def test_more_pictures_of_the_same_patients_do_not_narrow_an_interval():
    scores, patients = [0.2, 0.5, 0.7, 0.9], list("abcd")
    once = mean_with_interval(scores, patients)
    assert once == pytest.approx(mean_with_interval(scores * 10, patients * 10))
    assert once[1] < once[0] < once[2]


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("name", ["brain-parts", "breast-ultrasound"])
def test_evaluate_writes_figures_plots_and_the_worst_cases(name, heads, tmp_path):
    data = heads if name == "brain-parts" else some_pictures(tmp_path / "own", "breast-busi")
    run = pillion("evaluate", name, "--data", data, "--out", tmp_path / "out")
    assert run.returncode == 0, run.stderr
    figures = json.loads((tmp_path / "out/figures.json").read_text())["figures"]
    assert {"mIoU", "HD95", "accuracy", "sensitivity", "specificity"} < set(figures)
    assert ("Dice, enhancing" in figures) == (name == "brain-parts")
    assert figures["Dice"][0] > 0.6
    assert all((tmp_path / "out" / one).stat().st_size > 5000 for one in ("plots.png", "worst.png"))
    assert "\n=" not in (tmp_path / "out/cases.csv").read_text()


@needs_data
@pytest.mark.slow
def test_evaluate_says_when_the_data_is_of_another_kind(heads, tmp_path):
    run = pillion("evaluate", "mammography", "--data", heads, "--out", tmp_path)
    assert run.returncode == 1
    assert "has no 2D picture" in run.stderr

import csv
import json

import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from pillion_inference.evaluation.ranking import auc
from pillion_inference.models.classifiers import ClassifierRecipe
from pillion_inference.models.folders import SHIPPED
from pillion_inference.pretrained import ENCODER, FILE, MissingEncoderError, checked_encoder
from pillion_inference.training.calibrating import calibrate
from pillion_inference.training.probing import Table
from pillion_inference.windows import closer_frames, inverted, window
from tests.support.processes import pillion


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1))
def test_auc_agrees_with_scikit_learn(cases):
    scores, truth = zip(*cases, strict=True)
    expected = pytest.approx(roc_auc_score(truth, scores)) if len(set(truth)) == 2 else None
    assert auc(scores, truth) == expected


@given(st.integers(15, 85), st.integers(15, 85), st.integers(4, 14))
def test_a_closer_look_holds_the_lesion_and_maps_back_onto_it(row, column, radius):
    rows, columns = torch.meshgrid(torch.arange(100), torch.arange(100), indexing="ij")
    lesion = ((rows - row) ** 2 + (columns - column) ** 2 < radius**2).float()[None]
    frames = closer_frames(lesion)
    close = window(lesion[None], frames, 200)
    assert close.mean() > 3 * lesion.mean()
    assert ((window(close, inverted(frames), 100)[0] > 0.5) == (lesion > 0)).all()


def test_calibration_undoes_overconfidence_and_sets_the_asked_specificity():
    recipe = ClassifierRecipe.read(SHIPPED / "chest/recipe.yaml")
    generator = torch.Generator().manual_seed(0)
    true = torch.randn(4000, len(recipe.classes), generator=generator) * 1.5 - 2
    truth = torch.bernoulli(true.sigmoid(), generator=generator)
    fitted = calibrate(recipe, 3 * true + 2, truth)
    scores = fitted.probabilities(3 * true + 2, exclusive=False)
    assert (scores - true.sigmoid()).abs().mean() < 0.01
    quiet = scores[truth[:, 0] == 0, 0] < fitted.classes["atelectasis"].threshold
    assert quiet.float().mean() == pytest.approx(recipe.decision.specificity, abs=0.005)


def test_other_weights_under_the_encoders_name_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PILLION_ENCODER_DIR", str(tmp_path))
    (tmp_path / ENCODER).mkdir(parents=True)
    (tmp_path / ENCODER / FILE).write_bytes(b"half a download")
    with pytest.raises(MissingEncoderError, match=r"damaged.*pillion models fetch"):
        checked_encoder()


@pytest.mark.install
def test_fetch_prepares_a_folder_for_another_server(tmp_path, monkeypatch):
    pillion("models", "fetch", "--to", tmp_path, check=True)
    monkeypatch.setenv("PILLION_ENCODER_DIR", str(tmp_path))
    assert checked_encoder().is_relative_to(tmp_path)


@pytest.mark.slow
def test_a_site_trains_and_evaluates_a_classifier_of_its_own(tmp_path):
    random, rows = np.random.default_rng(0), []
    (folder := tmp_path / "set").mkdir()
    for number in range(24):
        pixels = random.normal(128, 20, (64, 64))
        pixels[::8] += 90 * (number % 2)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")
        split, label = "val" if number < 10 else "train", ("Plain", "Striped")[number % 2]
        rows.append([f"={number}", split, f"{number}.png", label])
    with (folder / "cases.csv").open("w") as file:
        csv.writer(file).writerows([["case_id", "split", "image", "label"], *rows])
    recipe = yaml.safe_load((SHIPPED / "brain-type/recipe.yaml").read_text())
    recipe |= {"classes": ["plain", "striped"], "network": {"side": 56, "rank": 2, "members": 1}}
    recipe["training"] |= {"data": {"set": 1}, "steps": 25, "batch": 4, "learning_rate": 0.01}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    pillion(
        "train", tmp_path / "recipe.yaml", "--data", tmp_path, "--out", tmp_path / "m", check=True
    )
    pillion("evaluate", tmp_path / "m", "--data", folder, "--out", tmp_path / "e", check=True)
    figures = json.loads((tmp_path / "e/figures.json").read_text())["figures"]
    assert figures["AUC, striped"][0] == 1
    assert "'=0," in (tmp_path / "e/cases.csv").read_text()


def test_a_probe_is_a_ridge_regression_and_is_never_judged_on_its_own_patient():
    random, patients = np.random.default_rng(0), np.repeat(list("abcdef"), 10)
    malignant = np.isin(patients, list("abc"))
    looks = random.normal(size=(6, 200)).repeat(10, axis=0)  # of the patient, and not the disease
    features = looks + random.normal(0, 0.1, looks.shape)
    table = Table(torch.tensor(features), torch.eye(2).double()[malignant * 1], patients)
    weight, bias = table.ridge(0.01)
    scaled = features / features.std(axis=0, ddof=1) / 200**0.5
    theirs = Ridge(0.01 * 60).fit(scaled, table.truth).predict(scaled)
    assert (table.features @ weight.T + bias).numpy() == pytest.approx(theirs, abs=1e-4)
    assert (theirs.argmax(axis=1) == malignant).all()
    assert (table.held_out(0.01).argmax(dim=1).numpy() == malignant).mean() < 0.8

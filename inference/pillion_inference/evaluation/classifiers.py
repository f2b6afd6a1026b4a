"""A classifier against labelled pictures."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from rich.progress import track

from pillion_inference.cases.classified import read_classified, truth_of
from pillion_inference.evaluation.ranking import auc
from pillion_inference.evaluation.tables import (
    Estimate,
    Evaluation,
    estimates_table,
    require_cases,
    write_csv,
)
from pillion_inference.models.classifiers import ClassifierModel
from pillion_inference.models.library import Library

DRAWS = 500
CALIBRATION_BINS = 8

Table = NDArray[np.float64]  # case, class
Figures = Callable[[Table, Table], dict[str, float | None]]


def evaluate(folder: Path, library: Library, data: Path, split: str, out: Path) -> Evaluation:
    model = replace(library, replaced={"": folder}).classifier("")
    recipe, rows = model.recipe, []
    cases = read_classified(data, split, color=recipe.pictures != "gray")
    for case in track(cases, "Evaluating", total=None):
        if (having := truth_of(case, recipe)) is not None:
            squares = model.frame(case.picture)
            own = [*model.read(squares).scores.values()]
            rows.append((case.name, case.patient, model.knows(squares[0]), own, having.tolist()))
    require_cases(rows, data, split)
    names, patients, known, *tables = zip(*rows, strict=True)
    scores, truth = map(np.array, tables)
    figures = with_intervals(
        lambda *pair: _figures(model, *pair), scores, truth, np.array(patients)
    )
    head = ["case", "familiar", *recipe.classes, *(f"has {name}" for name in recipe.classes)]
    cells = np.hstack([scores.round(4), truth]).tolist()
    write_csv(
        out / "cases.csv", [head, *([*a, *b] for *a, b in zip(names, known, cells, strict=True))]
    )
    _draw_plots(model, scores, truth, out / "plots.png")
    text = (
        f"{len(rows)} cases of {len(set(patients))} patients. All are scored here, though "
        f"{known.count(False)} would be turned away as unfamiliar.\n\n{estimates_table(figures)}"
    )
    return Evaluation(model.name, len(rows), figures, text)


def with_intervals(
    figures: Figures, scores: Table, truth: Table, patients: NDArray[np.str_]
) -> dict[str, Estimate]:
    """By drawing patients: their pictures are not independent."""
    groups = [np.flatnonzero(patients == one) for one in np.unique(patients)]
    random, drawn = np.random.default_rng(0), []
    for _ in range(DRAWS):
        rows = np.concatenate([groups[n] for n in random.integers(len(groups), size=len(groups))])
        drawn.append(figures(scores[rows], truth[rows]))
    estimates = {}
    for name, value in figures(scores, truth).items():
        if value is not None:
            others = np.array([value, *(one[name] for one in drawn)], float)
            low, high = np.nanpercentile(others, [2.5, 97.5])
            estimates[name] = (value, float(low), float(high))
    return estimates


def _figures(model: ClassifierModel, scores: Table, truth: Table) -> dict[str, float | None]:
    figures: dict[str, float | None] = {}
    if model.recipe.exclusive:
        right = scores.argmax(axis=1) == truth.argmax(axis=1)
        sure = scores.max(axis=1) >= model.recipe.decision.min_score
        figures = {"accuracy": _mean(right), "abstained": _mean(~sure)}
        figures["accuracy where it did not abstain"] = _mean(right[sure])
    for name, own, having in zip(model.recipe.classes, scores.T, truth.T > 0, strict=True):
        figures[f"AUC, {name}"] = auc(own, having)
        if not model.recipe.exclusive and name in model.reportable:
            found = own >= model.calibration.classes[name].threshold
            figures[f"sensitivity, {name}"] = _mean(found[having])
            figures[f"specificity, {name}"] = _mean(~found[~having])
    figures["Brier score"] = float(np.square(scores - truth).mean())
    return figures


def _mean(values: NDArray[np.bool_]) -> float | None:
    return float(values.mean()) if values.size else None


def _draw_plots(model: ClassifierModel, scores: Table, truth: Table, path: Path) -> None:
    figure = Figure((11, 5), layout="constrained")
    curves, calibration = figure.subplots(1, 2)
    for name, own, having in zip(model.recipe.classes, scores.T, truth.T > 0, strict=True):
        if having.any() and not having.all():
            ranked = having[np.argsort(-own)]
            false, true = (np.r_[0, one.cumsum() / one.sum()] for one in (~ranked, ranked))
            curves.plot(false, true, label=name)
    curves.set(xlabel="1 - specificity", ylabel="Sensitivity")
    curves.legend(fontsize=8)
    bins = np.minimum(scores * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    means = np.array([[scores[bins == n].mean(), truth[bins == n].mean()] for n in np.unique(bins)])
    calibration.plot([0, 1], [0, 1], ":", *means.T, "o-")
    calibration.set(xlabel="Score", ylabel="Share that has the class")
    figure.savefig(path)

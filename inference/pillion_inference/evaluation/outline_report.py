"""The figures of a set of cases, as tables and plots."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pillion_inference.evaluation.overlap import mean_with_interval
from pillion_inference.evaluation.scoring import FALSE_MARKS, Scored, threshold_at
from pillion_inference.evaluation.tables import Estimate, estimates_table, write_csv

WORST_SHOWN = 12


def figures(cases: list[Scored]) -> dict[str, Estimate]:
    """Each mean with its 95% interval. Overlap counts only the cases with an outlined lesion."""
    table = {}
    for name in dict.fromkeys(name for case in cases for name in case.metrics):
        having = [case for case in cases if name in case.metrics]
        table[name] = _mean([case.metrics[name] for case in having], having)
    if with_lesions := [case for case in cases if case.marks.found]:

        def sensitivity(found: list[list[float]], above: float) -> Estimate:
            shares = [float(np.mean(np.array(scores) > above)) for scores in found]
            patients = [case.patient for case in with_lesions]
            return mean_with_interval(shares, patients, [len(scores) for scores in found])

        table["lesions found"] = sensitivity([case.marks.found for case in with_lesions], 0)
        for rate in FALSE_MARKS:
            threshold = _threshold(cases, rate)
            found = [case.all_marks.found for case in with_lesions]
            table[f"lesions found at {rate} false marks"] = sensitivity(found, threshold)
    table["false marks per case"] = _mean([len(case.marks.false) for case in cases], cases)
    if free := [case for case in cases if not (case.marks.found or case.metrics)]:
        table["lesion-free cases marked"] = _mean([c.outcome == "findings" for c in free], free)
    return table


def markdown(cases: list[Scored]) -> str:
    outcomes = ", ".join(f"{n} {one}" for one, n in Counter(c.outcome for c in cases).items())
    patients = len({case.patient for case in cases})
    table = estimates_table(figures(cases))
    return f"{len(cases)} cases of {patients} patients: {outcomes}.\n\n{table}"


def write_table(cases: list[Scored], path: Path) -> None:
    names = list(dict.fromkeys(name for case in cases for name in case.metrics))
    rows: list[list[object]] = [
        ["case", "outcome", "quality", "lesions", "found", "false marks", *names]
    ]
    for case in cases:
        counts = len(case.marks.found), np.count_nonzero(case.marks.found), len(case.marks.false)
        rows.append([case.name, case.outcome, case.quality, *counts, *map(case.metrics.get, names)])
    write_csv(path, rows)


def draw_plots(cases: list[Scored], path: Path) -> None:
    figure = Figure((13, 4), layout="constrained")
    spread, control, froc = figure.subplots(1, 3)
    outlined = [case for case in cases if case.metrics]
    spread.hist([case.metrics["Dice"] for case in outlined], np.linspace(0, 1, 21).tolist())
    spread.set(xlabel="Dice", ylabel="Cases")
    control.scatter([c.quality or 0 for c in outlined], [c.metrics["Dice"] for c in outlined])
    control.set(xlabel="Quality (1 - NQM)", ylabel="Dice", ylim=(-0.03, 1.03))
    if found := [score for case in cases for score in case.all_marks.found]:
        rates = np.linspace(0, 3, 121)
        froc.plot(rates, [np.mean(np.array(found) > _threshold(cases, rate)) for rate in rates])
    froc.set(xlabel="False marks per case", ylabel="Share of lesions found", ylim=(0, 1.03))
    figure.savefig(path)


def draw_worst(cases: list[Scored], path: Path) -> None:
    def badness(case: Scored) -> tuple[float, int]:
        found = float(np.mean(np.array(case.marks.found) > 0)) if case.marks.found else 1
        return case.metrics.get("Dice", found), -len(case.marks.false)

    figure = Figure((14, 11), layout="constrained")
    figure.suptitle("The worst cases. Green is the label, orange the model's outline.")
    for place, case in enumerate(sorted(cases, key=badness)[:WORST_SHOWN], start=1):
        axes = figure.add_subplot(3, WORST_SHOWN // 3, place)
        image, *masks = case.planes
        axes.imshow(image, "gray", vmax=np.percentile(image, 99.8))
        for mask, color in zip(masks, ("lime", "darkorange"), strict=True):
            if mask.any():
                axes.contour(mask, [0.5], colors=color, linewidths=1)
        overlap = f", Dice {case.metrics['Dice']:.2f}" if case.metrics else ""
        axes.set_title(f"{case.name}\n{case.outcome}{overlap}", fontsize=9, parse_math=False)
        axes.set_axis_off()
    figure.savefig(path)


def _threshold(cases: list[Scored], rate: float) -> float:
    return threshold_at([one for case in cases for one in case.all_marks.false], len(cases), rate)


def _mean(values: list[float], cases: list[Scored]) -> Estimate:
    return mean_with_interval(values, [case.patient for case in cases])

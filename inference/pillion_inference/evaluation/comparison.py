"""Two versions of a model on the same held-out patients."""

from pathlib import Path
from typing import Any

import torch

from pillion_inference.cases import read_cases
from pillion_inference.evaluation.outliners import evaluate_case
from pillion_inference.evaluation.overlap import mean_with_interval
from pillion_inference.models.folders import RECIPE
from pillion_inference.models.library import Library
from pillion_inference.models.recipe import Recipe

FEWEST_PATIENTS = 5  # with fewer, a bootstrap's interval is far too narrow


def compare(before: Path, after: Path, data: Path, device: torch.device) -> dict[str, Any]:
    kind, sides, dices = Recipe.read(after / RECIPE).kind, {}, []
    for side, folder in (("before", before), ("after", after)):
        library = Library(device, {kind: folder})
        scored = [evaluate_case(case, kind, library) for case in read_cases(data, "val")]
        outlined = [one for one in scored if one.metrics]
        dices.append([one.metrics["Dice"] for one in outlined])
        sides[side] = {
            "model": library.outliner(kind).name,
            "dice": round(sum(dices[-1]) / len(outlined), 3),
            "false_marks": sum(len(one.marks.false) for one in scored),
            "withheld": sum(one.outcome in ("unreliable", "declined") for one in scored),
        }
    patients = [one.patient for one in outlined]
    gains = [new - old for old, new in zip(*dices, strict=True)]
    _, low, high = mean_with_interval(gains, patients)
    count = len(set(patients))
    meaning = "better" if low > 0 else "worse" if high < 0 else "no clear difference"
    judged = f"{meaning} (95% interval of the change: {low:+.3f} to {high:+.3f})"
    verdict = (
        f"Dice {sides['before']['dice']:.3f} before and {sides['after']['dice']:.3f} after, on "
        f"{count} held-out patient{'s' * (count > 1)}: "
        f"{judged if count >= FEWEST_PATIENTS else 'too few to tell'}."
    )
    return sides | {"patients": count, "cases": len(scored), "verdict": verdict}

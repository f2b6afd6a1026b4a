"""How well one mask matches another."""

from collections.abc import Sequence

import numpy as np
import torch
from monai.metrics.confusion_matrix import compute_confusion_matrix_metric
from monai.metrics.hausdorff_distance import compute_hausdorff_distance
from numpy.typing import NDArray

DRAWS = 5000

Mask = NDArray[np.bool_]


def dice(found: Mask, truth: Mask) -> float:
    """1 when both are empty."""
    total = int(found.sum() + truth.sum())
    return 2 * int((found & truth).sum()) / total if total else 1.0


def overlap_metrics(found: Mask, truth: Mask, spacing: Sequence[float]) -> dict[str, float]:
    """For a truth with a lesion. HD95 is left out where nothing was found."""
    hits, marked, true = int((found & truth).sum()), int(found.sum()), int(truth.sum())
    counts = torch.tensor([[[hits, marked - hits, truth.size - marked - true + hits, true - hits]]])
    metrics = {"Dice": dice(found, truth)}
    wrong = marked + true - 2 * hits
    metrics["mIoU"] = (
        hits / (hits + wrong) + (truth.size - hits - wrong) / max(truth.size - hits, 1)
    ) / 2
    for name in ("accuracy", "sensitivity", "specificity"):
        metrics[name] = float(compute_confusion_matrix_metric(name, counts.double()))
    if marked:
        # A picture's one slice would make every pixel a surface.
        axes = [axis for axis, size in enumerate(truth.shape) if size > 1]
        pair = (torch.from_numpy(mask).squeeze()[None, None] for mask in (found, truth))
        distance = compute_hausdorff_distance(
            next(pair), next(pair), True, percentile=95, spacing=[float(spacing[a]) for a in axes]
        )
        metrics["HD95"] = float(distance)
    return metrics


def mean_with_interval(
    values: Sequence[float], patients: Sequence[str], weights: Sequence[float] | None = None
) -> tuple[float, float, float]:
    """The mean and its 95% interval, by drawing patients: their images are not independent."""
    _, groups = np.unique(patients, return_inverse=True)
    weighed = np.ones(len(values)) if weights is None else np.asarray(weights)
    sums, counts = np.bincount(groups, values * weighed), np.bincount(groups, weighed)
    draws = np.random.default_rng(0).integers(len(sums), size=(DRAWS, len(sums)))
    totals = counts[draws].sum(axis=1)
    means = sums[draws].sum(axis=1)[totals > 0] / totals[totals > 0]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(sums.sum() / counts.sum()), float(low), float(high)

"""How well scores put the cases that have a class before those that do not."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def auc(scores: ArrayLike, truth: ArrayLike) -> float | None:
    """The area under the ROC curve. None unless there are cases of both kinds."""
    having = np.asarray(truth) > 0
    positives, negatives = int(having.sum()), int((~having).sum())
    if not positives or not negatives:
        return None
    ranks = stats.rankdata(np.asarray(scores))[having].sum()
    return float(ranks - positives * (positives + 1) / 2) / (positives * negatives)

"""Turning a classifier's logits into probabilities and thresholds, on val."""

import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.evaluation.ranking import auc
from pillion_inference.models.classifiers import Calibrated, Calibration, ClassifierRecipe

PRIOR = 2.0  # holds the fit near no change where val has few cases, or none that is wrong


def calibrate(recipe: ClassifierRecipe, logits: Tensor, truth: Tensor) -> Calibration:
    """Platt scaling with one slope, and for each class the threshold of the asked specificity."""
    logits = logits.clone()
    fitted = torch.zeros(1 + len(recipe.classes), requires_grad=True)
    optimizer = torch.optim.LBFGS([fitted], max_iter=100, line_search_fn="strong_wolfe")
    entropy = (
        functional.cross_entropy
        if recipe.exclusive
        else functional.binary_cross_entropy_with_logits
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = entropy(fitted[0].exp() * logits + fitted[1:], truth, reduction="sum")
        total = total + PRIOR * fitted.square().sum()
        total.backward()
        return total.detach()

    optimizer.step(loss)
    scaled = (fitted[0].exp() * logits + fitted[1:]).detach()
    scores = scaled.softmax(dim=1) if recipe.exclusive else scaled.sigmoid()
    classes = {}
    for name, offset, own, having in zip(
        recipe.classes, fitted[1:].tolist(), scores.T, truth.T > 0, strict=True
    ):
        area = auc(own, having)
        threshold = 1.0 if area is None else own[~having].quantile(recipe.decision.specificity)
        classes[name] = Calibrated(
            offset=round(offset, 3),
            cases=int(having.sum()),
            auc=area and round(area, 3),
            threshold=round(float(threshold), 4),
        )
    return Calibration(slope=round(fitted[0].exp().item(), 3), classes=classes)

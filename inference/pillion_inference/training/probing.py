"""Fitting a probe in closed form, and judging it on patients that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from rich.progress import track
from torch import Tensor

from pillion_inference.classifier import describe
from pillion_inference.encoder import WIDTH
from pillion_inference.models.classifiers import CALIBRATION, ClassifierRecipe
from pillion_inference.models.folders import RESEMBLANCE, WEIGHTS
from pillion_inference.models.library import load_encoder
from pillion_inference.probe import Probe, Probing
from pillion_inference.resemblance import Resemblance
from pillion_inference.training.calibrating import calibrate
from pillion_inference.training.classifying import read_pools
from pillion_inference.training.run import Run

FULL_PATIENT = 8  # pictures: a patient with more weighs no more
MOST_FOLDS = 30


@dataclass(frozen=True)
class Table:
    features: Tensor
    truth: Tensor  # 0 or 1 for each class
    patients: NDArray[np.str_]

    def rows(self, chosen: NDArray[np.bool_]) -> "Table":
        rows = torch.from_numpy(chosen)
        return Table(self.features[rows], self.truth[rows], self.patients[chosen])

    def ridge(self, penalty: float) -> tuple[Tensor, Tensor]:
        """A linear layer's weight and bias. Classes weigh the same, and so do their patients."""
        _, patient, counts = np.unique(self.patients, return_inverse=True, return_counts=True)
        shares = self.truth / torch.from_numpy(counts[patient]).clamp_min(FULL_PATIENT)[:, None]
        weights = (shares / shares.sum(dim=0).clamp_min(1e-9)).mean(dim=1)
        mean, spread = weights @ self.features, self.features.std(dim=0) + 1e-6
        scaled, usual = (self.features - mean) / spread / len(mean) ** 0.5, weights @ self.truth
        kernel = scaled @ scaled.T + torch.diag(penalty / weights)
        weight = (
            torch.linalg.solve(kernel, self.truth - usual).T @ scaled / spread / len(mean) ** 0.5
        )
        return weight, usual - weight @ mean

    def held_out(self, penalty: float) -> Tensor:
        """Each picture's logits, from a fit without its patient."""
        folds = np.unique(self.patients, return_inverse=True)[1] % MOST_FOLDS
        logits = torch.zeros_like(self.truth)
        for fold in np.unique(folds):
            weight, bias = self.rows(folds != fold).ridge(penalty)
            logits[folds == fold] = self.features[folds == fold] @ weight.T + bias
        return logits


def fit(recipe: ClassifierRecipe, probing: Probing, run: Run) -> None:
    """It is calibrated on held-out patients of `train`, since `val` has still fewer."""
    run.claim_folder(recipe, "network", "classes")
    encoder, probe = load_encoder(run.device), Probe(probing, len(recipe.classes))
    cases = [
        one for pool in read_pools(recipe, run.data, run.device).train.values() for one in pool
    ]
    if len({one.patient for one in cases}) < 2 * len(recipe.classes):
        raise ValueError("a probe needs at least two patients for each class")
    features, descriptors = [], []
    for one in track(cases, "Reading"):
        square = one.squares[:1] / 255
        features.append(probe.features(encoder, square))
        descriptors.append(describe(encoder, torch.cat([square, square.mT.flip(2)])))
    truth, patients = torch.stack([one.truth for one in cases]), [one.patient for one in cases]
    table = Table(_joined(features), truth.cpu(), np.array(patients))
    weight, bias = table.ridge(probing.penalty)
    safetensors.torch.save_file({"weight": weight.contiguous(), "bias": bias}, run.out / WEIGHTS)
    calibrate(recipe, table.held_out(probing.penalty), table.truth).write(run.out / CALIBRATION)
    known = Resemblance.fit(_joined(descriptors)).parameters.half()
    foils = torch.empty(0, WIDTH)
    safetensors.torch.save_file({"parameters": known, "foils": foils}, run.out / RESEMBLANCE)


def _joined(rows: Sequence[Tensor]) -> Tensor:
    return torch.cat(list(rows)).cpu().clone()

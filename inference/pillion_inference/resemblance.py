"""How far a picture is from those that a model was trained on."""

import torch
from torch import Tensor

SHRINKAGE = 0.1  # of the correlations towards none, as there are few cases for so many of them


class Resemblance:
    """A Gaussian over descriptors. `parameters` stacks its mean on its whitening matrix."""

    def __init__(self, parameters: Tensor) -> None:
        self.parameters = parameters

    @classmethod
    def fit(cls, descriptors: Tensor) -> "Resemblance":
        mean, spread = descriptors.mean(dim=0), descriptors.std(dim=0, correction=0) + 1e-3
        scaled = (descriptors - mean) / spread
        correlation = (scaled.T @ scaled / len(scaled)).lerp(torch.eye(len(mean)), SHRINKAGE)
        whitening = torch.linalg.cholesky(correlation).inverse().T / spread[:, None]
        return cls(torch.cat([mean[None], whitening]))

    def strangeness(self, descriptor: Tensor) -> float:
        """The Mahalanobis distance per descriptor: about 1 for a training case."""
        return float(self._whitened(descriptor).square().mean().sqrt())

    def towards(self, foils: Tensor, descriptor: Tensor) -> Tensor:
        """How far it lies from the training cases (0) towards each foil's mean descriptor (1)."""
        ways = self._whitened(foils)
        return ways @ self._whitened(descriptor) / ways.square().sum(dim=1)

    def _whitened(self, descriptors: Tensor) -> Tensor:
        return (descriptors.cpu() - self.parameters[0]) @ self.parameters[1:]

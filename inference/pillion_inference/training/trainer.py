"""The training loop: checkpoints to resume from, a choice of weights on `val`, early stopping."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from pillion_inference.automata.nca import Automaton
from pillion_inference.automata.shape_guidance import ShapeGuidance
from pillion_inference.models.recipe import Schedule

WARM_UP_STEPS = 100
SETTLING_BATCHES = 30
DECAY_SHARE = 0.6
AVERAGED_SHARE = 0.08  # of the steps: how far back the running average of the weights reaches


class Task(Protocol):
    """What one network learns from, and how it is judged."""

    @property
    def network(self) -> nn.Module: ...

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        """The loss of one fresh batch after another."""

    def validate(self) -> dict[str, float]:
        """For each data set with `val` cases, a score from 0 to 1."""


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float
    scores: dict[str, float] | None = None  # after a validation


class Trainer:
    """Writes the best weights to `weights`, and resumes from the checkpoint beside them."""

    def __init__(self, task: Task, schedule: Schedule, weights: Path) -> None:
        self.task, self.schedule, self.weights = task, schedule, weights
        self.checkpoint = weights.with_suffix(".checkpoint")
        self.optimizers = _optimizers(task.network)
        decay = max(0.0, 1 - 1 / (AVERAGED_SHARE * schedule.steps))
        self.average = AveragedModel(
            task.network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True
        )
        self.step, self.best, self.stale = 0, -1.0, 0
        if self.checkpoint.exists():
            self._resume()

    def run(self) -> Iterator[Progress]:
        schedule = self.schedule
        while self.step < schedule.steps and self.stale < schedule.patience:
            # Seeding each stretch makes a resumed run equal to an unbroken one.
            random = np.random.default_rng([schedule.seed, self.step])
            torch.manual_seed(random.integers(2**62))
            self.task.network.train()
            losses = self.task.losses(random)
            for _ in range(min(schedule.validate_every, schedule.steps - self.step)):
                loss = self._learn(next(losses))
                yield Progress(self.step, loss)
            scores = self._validate(losses)
            self._save_checkpoint()
            yield Progress(self.step, loss, scores)

    def _learn(self, loss: Tensor) -> float:
        network, schedule = self.task.network, self.schedule
        self.step += 1
        remaining = (schedule.steps + 1 - self.step) / (DECAY_SHARE * schedule.steps)
        rate = schedule.learning_rate * min(1, self.step / WARM_UP_STEPS, remaining)
        network.zero_grad()
        torch.autograd.backward(loss)
        if math.isfinite(nn.utils.clip_grad_norm_(network.parameters(), 1.0)):
            for optimizer in self.optimizers:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
        self.average.update_parameters(network)
        return loss.item()

    def _validate(self, losses: Iterator[Tensor]) -> dict[str, float]:
        """Judge the averaged weights, which vary less by luck, and keep them if they are best."""
        network = self.task.network
        own = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        network.load_state_dict(self.average.module.state_dict())
        if any(isinstance(module, nn.BatchNorm2d) for module in network.modules()):
            with torch.no_grad():  # averaged statistics do not fit averaged weights
                for _ in range(min(self.step, SETTLING_BATCHES)):
                    next(losses)
        network.eval()
        scores = self.task.validate()
        score = sum(scores[name] * self.schedule.data[name] for name in scores)
        self.stale += 1
        if score >= self.best:
            self.best, self.stale = score, 0
            self.weights.parent.mkdir(parents=True, exist_ok=True)
            safetensors.torch.save_file(_compact(network.state_dict()), self.weights)
        network.load_state_dict(own)
        return scores

    def _save_checkpoint(self) -> None:
        checkpoint = {
            "weights": self.task.network.state_dict(),
            "average": self.average.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "progress": (self.step, self.best, self.stale),
        }
        partial = self.checkpoint.with_suffix(".partial")
        torch.save(checkpoint, partial)
        partial.replace(self.checkpoint)

    def _resume(self) -> None:
        checkpoint = torch.load(self.checkpoint, "cpu")
        self.task.network.load_state_dict(checkpoint["weights"])
        self.average.load_state_dict(checkpoint["average"])
        for optimizer, state in zip(self.optimizers, checkpoint["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        self.step, self.best, self.stale = checkpoint["progress"]


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def _optimizers(network: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the automata's dense layers, AdamW for the rest."""
    automata = [
        module for module in network.modules() if isinstance(module, Automaton | ShapeGuidance)
    ]
    dense = [p for automaton in automata for p in automaton.parameters() if p.ndim == 2]
    rest = [p for p in network.parameters() if all(p is not other for other in dense)]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.03, fused=True)
    if not dense:
        return [adam]
    return [adam, torch.optim.Muon(dense, weight_decay=0.03, adjust_lr_fn="match_rms_adamw")]


def _compact(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Large tensors are stored in half precision, which halves a detector's or adapter's file."""
    return {
        name: (tensor.half() if tensor.numel() > 20_000 else tensor).contiguous()
        for name, tensor in weights.items()
    }

"""The training loop, with checkpoints to resume from and a choice of weights on `val`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import yaml
from torch import Tensor

from pillion_inference.analyses import brain
from pillion_inference.analyses.head import Head, features, find_head
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.models import RECIPE, WEIGHTS, Model, Recipe
from pillion_inference.resampling import resample
from pillion_inference.training import objective
from pillion_inference.training.augment import Augmenter, Sample
from pillion_inference.training.cases import Case, read_cases

CHECKPOINT = "checkpoint.pt"
WARM_UP_STEPS = 100
DECAY_SHARE = 0.6
VALIDATION_RUNS = 2


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float
    dice: dict[str, float] | None = None  # per data set, after a validation


class Trainer:
    """Writes a model folder to `out`, and resumes from the checkpoint there."""

    def __init__(self, recipe: Recipe, data: Path, out: Path, device: torch.device) -> None:
        self.recipe, self.out, self.device = recipe, out, device
        self.train_sets = {
            name: [_sample(case) for case in read_cases(data / name, "train")]
            for name in recipe.training.data
        }
        if empty := [name for name, samples in self.train_sets.items() if not samples]:
            raise ValueError(f"no case of {', '.join(empty)} has the split 'train'")
        self.val_sets = {
            name: [(case, _head(case)) for case in read_cases(data / name, "val")]
            for name in recipe.training.data
        }
        torch.manual_seed(recipe.training.seed)
        self.automaton = MultiLevelAutomaton(recipe.architecture).to(device)
        self.optimizers = _optimizers(self.automaton)
        self.step, self.best = 0, -1.0
        if (out / CHECKPOINT).exists():
            self._resume()

    def run(self) -> Iterator[Progress]:
        schedule = self.recipe.training
        donors = [sample for samples in self.train_sets.values() for sample in samples]
        while self.step < schedule.steps:
            # Seeding each stretch makes a resumed run equal to an unbroken one.
            random = np.random.default_rng([schedule.seed, self.step])
            generator = torch.manual_seed(random.integers(2**62))
            batches = self._batches(Augmenter(donors, random))
            for _ in range(min(schedule.validate_every, schedule.steps - self.step)):
                loss = self._learn(*next(batches), generator)
                yield Progress(self.step, loss)
            dice = self._validate()
            self._save(sum(dice[name] * schedule.data[name] for name in dice))
            yield Progress(self.step, loss, dice)

    def _batches(self, augment: Augmenter) -> Iterator[tuple[Tensor, Tensor]]:
        """Augmenting is costly, so each batch comes a second time, mirrored."""
        while True:
            batches = [self._batch(augment) for _ in range(8)]
            yield from batches
            yield from ((seen.flip(-1), tumor.flip(-1)) for seen, tumor in batches)

    def _batch(self, augment: Augmenter) -> tuple[Tensor, Tensor]:
        schedule = self.recipe.training
        shares = np.array(list(schedule.data.values()))
        samples = []
        for name in augment.random.choice(
            list(schedule.data), schedule.batch, p=shares / sum(shares)
        ):
            pool = self.train_sets[name]
            samples.append(augment(pool[augment.random.integers(len(pool))]))
        seen = torch.stack([features(sample.image, sample.depth) for sample in samples])
        tumor = torch.stack([sample.tumor for sample in samples])
        return seen.to(self.device), tumor.to(self.device)

    def _learn(self, seen: Tensor, tumor: Tensor, generator: torch.Generator) -> float:
        schedule = self.recipe.training
        self.step += 1
        remaining = (schedule.steps + 1 - self.step) / (DECAY_SHARE * schedule.steps)
        rate = schedule.learning_rate * min(1, self.step / WARM_UP_STEPS, remaining)
        loss = objective.loss(self.automaton, seen, tumor, generator, _precision(self.device))
        self.automaton.zero_grad()
        torch.autograd.backward(loss)
        if math.isfinite(torch.nn.utils.clip_grad_norm_(self.automaton.parameters(), 1.0)):
            for optimizer in self.optimizers:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
        return loss.item()

    def _validate(self) -> dict[str, float]:
        decision = self.recipe.decision.model_copy(update={"runs": VALIDATION_RUNS})
        model = Model(self.recipe.name, decision, self.automaton, self.device)

        def dice(case: Case, head: Head) -> float:
            head = Head(head.grid, head.image.to(self.device), head.depth.to(self.device))
            found = brain.decide(brain.ensemble(model, head), head, case.grid, decision)
            return case.dice(found.labels > 0)

        return {
            name: float(np.mean([dice(*pair) for pair in pairs]))
            for name, pairs in self.val_sets.items()
            if pairs
        }

    def _save(self, score: float) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        weights = self.automaton.state_dict()
        if score >= self.best:
            self.best = score
            safetensors.torch.save_file(weights, self.out / WEIGHTS)
            (self.out / RECIPE).write_text(yaml.safe_dump(self.recipe.model_dump(mode="json")))
        elif self.step == self.recipe.training.steps:
            # Val is small, so its best is partly luck; the last weights fit `train` too well.
            best = safetensors.torch.load((self.out / WEIGHTS).read_bytes())
            mean = {name: (best[name] + weights[name].cpu()) / 2 for name in best}
            safetensors.torch.save_file(mean, self.out / WEIGHTS)
        checkpoint = {
            "weights": weights,
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "step": self.step,
            "best": self.best,
        }
        partial = self.out / f"{CHECKPOINT}.partial"
        torch.save(checkpoint, partial)
        partial.replace(self.out / CHECKPOINT)

    def _resume(self) -> None:
        checkpoint = torch.load(self.out / CHECKPOINT, self.device)
        if Recipe.read(self.out / RECIPE).architecture != self.recipe.architecture:
            raise ValueError(f"{self.out} holds a run of another architecture")
        self.automaton.load_state_dict(checkpoint["weights"])
        for optimizer, state in zip(self.optimizers, checkpoint["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        self.step, self.best = checkpoint["step"], checkpoint["best"]


def _optimizers(automaton: MultiLevelAutomaton) -> list[torch.optim.Optimizer]:
    """Muon for the dense layers, AdamW for kernels, biases and the classifier."""
    dense = [p for p in automaton.automata.parameters() if p.ndim == 2]
    rest = [p for p in automaton.parameters() if all(p is not other for other in dense)]
    return [
        torch.optim.Muon(dense, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.01),
    ]


def _precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def _head(case: Case) -> Head:
    return find_head(torch.from_numpy(case.flair).float(), case.grid)


def _sample(case: Case) -> Sample:
    head = _head(case)
    tumor = resample(torch.from_numpy(case.tumor).float(), case.grid, head.grid)
    return Sample(head.image, head.depth, tumor)

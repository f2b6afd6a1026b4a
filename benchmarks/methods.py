"""The method's parts and a U-Net, each trained from scratch for the same time on one core.

`python -m benchmarks.methods RECIPE MINUTES [VARIANT...]`, for brain-flair or a breast recipe.
A breast recipe's variants all begin from the shipped detector's rough masks.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from monai.data import set_track_meta
from monai.networks.nets import UNet

from pillion_inference.automata.ensemble import ensemble
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.models.folders import SHIPPED
from pillion_inference.models.outliners import load_model
from pillion_inference.training.flair import FlairTask
from pillion_inference.training.objective import CRITERIA
from pillion_inference.training.outlining import OutliningTask
from pillion_inference.training.trainer import Trainer, mixed_precision
from tests.support.studies import DATA

CPU = torch.device("cpu")
VARIANTS = ("nca", "sgs", "attention", "unet", "focal", "iou")
TIMED_STEPS = 16
RATES = {"nca": 0.004, "unet": 0.003}


class Peer(torch.nn.Module):
    """MONAI's residual U-Net, on the automaton's own features."""

    def __init__(self, architecture):
        super().__init__()
        self.planar = architecture.planar
        dimensions = 2 if self.planar else 3
        self.unet = UNet(
            dimensions, architecture.features, 1, (16, 32, 64, 128), (2, 2, 2), num_res_units=2
        )
        self.to(memory_format=torch.channels_last if self.planar else torch.channels_last_3d)

    def forward(self, seen):
        logits = self.unet(seen[:, :, 0])[:, :, None] if self.planar else self.unet(seen)
        return logits.float() - 3  # the automaton begins with the same bias

    @torch.inference_mode()
    def segment(self, features):
        padded = torch.nn.functional.pad(
            features, (0, 0, 0, 0, 0, 0 if self.planar else -features.shape[1] % 8)
        )
        return self(padded[None])[0, :, : features.shape[1]].sigmoid()


class PeerTask:
    def __init__(self, task):
        self.task, self.network, self.validate = task, task.network, task.validate

    def losses(self, random):
        for seen, truth in self.task.batches(random):
            with mixed_precision(CPU):
                logits = self.network(seen)
            yield CRITERIA["dice-bce"](logits, truth)


class Refined(torch.nn.Module):
    def __init__(self, network, scale):
        super().__init__()
        self.network, self.scale = network, scale
        self.refiner = load_model(SHIPPED / "brain-fuzzy", CPU).automaton.automaton

    def segment(self, features):
        return self.refiner(ensemble(self.network, features, 1)[0], features[:1] * self.scale)


def configure(task, recipe, variant):
    task.recipe = recipe = recipe.model_copy(deep=True)
    guided = [level for level in recipe.architecture.levels if level.shapes]
    guided[0].shapes.attention = variant == "attention"
    for level in guided if variant == "nca" else ():
        level.shapes = None
    recipe.training.loss = variant if variant in CRITERIA else "dice-bce"
    recipe.training.learning_rate = RATES.get(variant, RATES["nca"])
    recipe.training.batch = min(recipe.training.batch, 8 if recipe.detector else 2)
    torch.manual_seed(0)
    task.network = (Peer if variant == "unet" else MultiLevelAutomaton)(recipe.architecture)
    return PeerTask(task) if variant == "unet" else task


def train(trained, schedule, minutes):
    """As many steps as fit in the time, judged once at the end."""
    losses = trained.losses(np.random.default_rng(1))
    for _ in range(2):  # the first round warms up
        started = time.process_time()
        for _ in range(TIMED_STEPS):
            next(losses).backward()
    steps = round(minutes * 60 * TIMED_STEPS / (time.process_time() - started))
    schedule = schedule.model_copy(update={"steps": steps, "validate_every": steps})
    with tempfile.TemporaryDirectory() as folder:
        started, weights = time.process_time(), Path(folder) / "weights"
        for progress in Trainer(trained, schedule, weights).run():
            if progress.scores is None:
                seconds = time.process_time() - started
        trained.network.load_state_dict(safetensors.torch.load_file(weights))
    return steps, seconds


def main(name, minutes, *variants):
    set_track_meta(False)
    torch.set_num_threads(1)
    shipped = load_model(SHIPPED / name, CPU)
    if shipped.detector:
        task = OutliningTask(shipped.automaton, shipped.detector, shipped.recipe, DATA, CPU)
    else:
        task = FlairTask(shipped.automaton, shipped.recipe, DATA, CPU)

    def row(label, steps, seconds):
        started = time.process_time()
        dice = ", ".join(f"{one} {value:.3f}" for one, value in task.validate().items())
        each = (time.process_time() - started) / sum(map(len, task.pools.val.values()))
        parameters = sum(parameter.numel() for parameter in task.network.parameters())
        print(
            f"| {label} | {parameters:,} | {steps} | {seconds:.0f} | {each:.3f} | {dice} |",
            flush=True,
        )

    print("| Variant | Parameters | Steps | Training, s | A case in two runs, s | Val Dice |")
    print("| --- | --- | --- | --- | --- | --- |")
    for variant in variants or VARIANTS:
        effort = train(
            configure(task, shipped.recipe, variant), task.recipe.training, float(minutes)
        )
        row(variant, *effort)
        if variant == "sgs":
            task.network = Refined(task.network, 0.5 if shipped.detector else 1)
            row("sgs, refined", *effort)


if __name__ == "__main__":
    main(*sys.argv[1:])

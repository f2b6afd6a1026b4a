"""A classifier's training, and what is fitted after it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from pillion_inference.analyses.squares import FRAMERS
from pillion_inference.cases.pictures import read_picture
from pillion_inference.cases.tables import read_rows
from pillion_inference.classifier import describe
from pillion_inference.encoder import WIDTH
from pillion_inference.models.classifiers import CALIBRATION, ClassifierRecipe
from pillion_inference.models.folders import RESEMBLANCE, WEIGHTS
from pillion_inference.models.library import load_encoder
from pillion_inference.probe import Probing
from pillion_inference.resemblance import Resemblance
from pillion_inference.training import probing
from pillion_inference.training.calibrating import calibrate
from pillion_inference.training.classifying import ClassifyingTask, read_pools
from pillion_inference.training.run import Run
from pillion_inference.training.trainer import Trainer

MISPLACED = 16
MOST_FOILS = 48  # pictures of one kind


def stages(recipe: ClassifierRecipe, run: Run) -> Iterator[tuple[str, Trainer]]:
    if isinstance(recipe.network, Probing):
        probing.fit(recipe, recipe.network, run)
        return
    run.claim_folder(recipe, "network", "classes")
    pools = read_pools(recipe, run.data, run.device)
    if not pools.val:
        raise ValueError("a classifier is calibrated on cases with the split 'val'; there are none")
    torch.manual_seed(recipe.schedule.seed)
    task = ClassifyingTask(recipe, pools, load_encoder(run.device), run.device)
    run.begin(task.network, WEIGHTS)
    yield "classifier", Trainer(task, recipe.schedule, run.out / WEIGHTS)
    task.network.eval().load_state_dict(safetensors.torch.load_file(run.out / WEIGHTS))
    logits, truth = task.logits([one for pool in pools.val.values() for one in pool])
    calibrate(recipe, logits, truth).write(run.out / CALIBRATION)
    fitted = Resemblance.fit(task.descriptors(np.random.default_rng(0)))
    known = {"parameters": fitted.parameters.half(), "foils": foils(task, run.data)}
    safetensors.torch.save_file(known, run.out / RESEMBLANCE)


def foils(task: ClassifyingTask, data: Path) -> Tensor:
    """The mean descriptor of each kind of picture that the recipe wants turned away."""
    asked, random = task.recipe.foils, np.random.default_rng(0)
    laterals = [
        data / name / row["image"]
        for name in asked.laterals
        for row in read_rows(data / name, "train")
        if row["image"] and row.get("view") == "lateral"
    ]
    others = [
        [data / n / row["image"] for row in read_rows(data / n, "train")] for n in asked.others
    ]
    frame, color = FRAMERS[task.recipe.pictures], task.recipe.pictures != "gray"

    def framed(paths: list[Path]) -> Tensor:
        some = paths[:: -(-len(paths) // MOST_FOILS)]
        return torch.stack([frame(read_picture(one, color=color))[0].image for one in some])

    kinds = [framed(paths).to(task.device) for paths in (laterals, *others) if paths]
    if asked.misplaced:
        own = torch.stack([task.pools.draw(random).squares[0] for _ in range(MISPLACED)]) / 255
        kinds += [own.flip(2), own.mT, 1 - own]
    means = [describe(task.encoder, torch.cat([one, one.flip(3)])).mean(dim=0) for one in kinds]
    return torch.stack(means).cpu() if means else torch.empty(0, WIDTH)

"""A classifier's training, and what is fitted after it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from pillion_inference.models.classifiers import CALIBRATION, ClassifierRecipe
from pillion_inference.models.folders import RESEMBLANCE, WEIGHTS
from pillion_inference.models.library import load_encoder
from pillion_inference.resemblance import Resemblance
from pillion_inference.training.calibrating import calibrate
from pillion_inference.training.classifying import ClassifyingTask, read_pools
from pillion_inference.training.run import Run
from pillion_inference.training.trainer import Trainer


def stages(recipe: ClassifierRecipe, run: Run) -> Iterator[tuple[str, Trainer]]:
    run.claim_folder(recipe, "network", "classes")
    pools = read_pools(recipe, run.data, run.device)
    if not pools.val:
        raise ValueError("a classifier is calibrated on cases with the split 'val'; there are none")
    torch.manual_seed(recipe.training.seed)
    task = ClassifyingTask(recipe, pools, load_encoder(run.device), run.device)
    run.begin(task.network, WEIGHTS)
    yield "classifier", Trainer(task, recipe.training, run.out / WEIGHTS)
    finish(task, run.out)


def finish(task: ClassifyingTask, out: Path) -> None:
    task.network.eval().load_state_dict(safetensors.torch.load_file(out / WEIGHTS))
    logits, truth = task.logits([one for pool in task.pools.val.values() for one in pool])
    calibrate(task.recipe, logits, truth).write(out / CALIBRATION)
    fitted = Resemblance.fit(task.descriptors(np.random.default_rng(0)))
    safetensors.torch.save_file({"parameters": fitted.parameters.half()}, out / RESEMBLANCE)

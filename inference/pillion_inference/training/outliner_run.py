"""An outlining recipe as the networks that it trains, in order, and what is fitted after them."""

from collections.abc import Iterator

import numpy as np
import safetensors.torch
import torch
from torch import nn

from pillion_inference.analyses import skin
from pillion_inference.analyses.views import VIEWERS
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.detector import Detector
from pillion_inference.models.folders import RESEMBLANCE, WEIGHTS
from pillion_inference.models.library import Library
from pillion_inference.models.outliners import DETECTOR, FLAIR_CHECK, build_automaton
from pillion_inference.models.recipe import Recipe
from pillion_inference.resemblance import Resemblance
from pillion_inference.training.detection import DetectionTask
from pillion_inference.training.flair import FlairTask
from pillion_inference.training.flair_checking import FlairCheckTask
from pillion_inference.training.nuclei import NucleiTask
from pillion_inference.training.outlining import OutliningTask
from pillion_inference.training.parts import PartsTask
from pillion_inference.training.run import Run
from pillion_inference.training.skin_outlining import SkinTask
from pillion_inference.training.trainer import Task, Trainer


def stages(recipe: Recipe, run: Run, *, few_cases: bool = False) -> Iterator[tuple[str, Trainer]]:
    """Each trainer must have run before the next is asked for.

    With `few_cases` no resemblance check is fitted, and the earlier model's stays valid.
    """
    run.claim_folder(recipe, "architecture")
    torch.manual_seed(recipe.training.seed)
    automaton = build_automaton(recipe)
    run.begin(automaton, WEIGHTS)
    task: Task
    if not isinstance(automaton, MultiLevelAutomaton) or recipe.kind == "brain-flair":
        if recipe.flair_check:
            check = FlairCheckTask(recipe.flair_check, run.data, run.device)
            if run.start and (run.start / FLAIR_CHECK).exists():
                run.begin(check.network, FLAIR_CHECK)
            yield "check", Trainer(check, recipe.flair_check, run.out / FLAIR_CHECK)
        task = FlairTask(automaton, recipe, run.data, run.device)
    elif recipe.detector:
        settings = recipe.detector.model_copy(update={"encoder": None} if run.start else {})
        detection = DetectionTask(settings, VIEWERS[recipe.kind], run.data, run.device)
        run.begin(detection.network, DETECTOR)
        if few_cases:
            _hold_texture(detection.network)
        yield "detector", Trainer(detection, recipe.detector.training, run.out / DETECTOR)
        detector = detection.network.eval()
        detector.load_state_dict(safetensors.torch.load_file(run.out / DETECTOR))
        if not few_cases:
            fitted = Resemblance.fit(
                torch.stack([*detection.descriptors(np.random.default_rng(0))])
            )
            safetensors.torch.save_file({"parameters": fitted.parameters}, run.out / RESEMBLANCE)
        task = OutliningTask(automaton, detector, recipe, run.data, run.device)
    elif recipe.kind == "skin":
        guide = Library(run.device).classifier(skin.CLASSIFIER)
        task = SkinTask(automaton, guide, recipe.training, run.data)
    elif recipe.kind == "nuclei":
        task = NucleiTask(automaton, recipe.training, run.data, run.device)
    else:
        task = PartsTask(automaton, recipe.training, run.data, run.device)
    yield "automaton", Trainer(task, recipe.training, run.out / WEIGHTS)


def _hold_texture(detector: Detector) -> None:
    """Freeze what `describe` reads, and the batch norms' statistics, which few cases skew."""

    def as_in_use(norm: nn.Module, _: object) -> None:
        norm.eval()

    encoder = detector.encoder
    for part in (encoder.conv1, encoder.bn1, encoder.layer1, encoder.layer2):
        part.requires_grad_(False)
    for module in detector.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.register_forward_pre_hook(as_in_use)

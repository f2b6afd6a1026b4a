"""`pillion train --from MODEL` without a recipe: a short run on a site's own cases."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pillion_inference.analyses.catalog import PARTS_MODEL, analysis_of
from pillion_inference.cases import decathlon, read_cases
from pillion_inference.models.folders import RECIPE, RESEMBLANCE, kind_of
from pillion_inference.models.outliners import FLAIR_CHECK
from pillion_inference.models.recipe import Recipe, Schedule, Section
from pillion_inference.training import outliner_run
from pillion_inference.training.run import Run
from pillion_inference.training.trainer import Trainer

STEPS = 300
RATE_SHARE = 0.2  # of the rate that the model was trained at

Part = TypeVar("Part", bound=Section)


def site_set(start: Path, data: Path) -> Path:
    """`data` itself, or the set in an export that fits the model."""
    if kind_of(start / RECIPE) in ("classifier", "captioner", "threshold", PARTS_MODEL):
        raise ValueError(f"{start.name} does not learn from outlines alone; name a recipe")
    if not any((data / index).exists() for index in (decathlon.INDEX, "cases.csv")):
        data /= analysis_of(Recipe.read(start / RECIPE).kind)
    if not data.is_dir():
        raise ValueError(f"there is no {data}; `pillion export` writes it")
    if not any(case.mask.any() and case.outlined for case in read_cases(data, "val")):
        raise ValueError(f"{data} has no held-out patient with an outline to compare on yet")
    return data.resolve()


def stages(start: Path, data: Path, run: Run, steps: int) -> Iterator[tuple[str, Trainer]]:
    """The last weights are kept, so that the held-out patients choose nothing."""

    def short(schedule: Schedule) -> Schedule:
        rate = RATE_SHARE * schedule.learning_rate
        own = {"data": {data.name: 1}, "steps": steps, "validate_every": steps}
        return _with(schedule, learning_rate=rate, **own)

    recipe = Recipe.read(start / RECIPE)
    detector = recipe.detector and _with(recipe.detector, training=short(recipe.detector.training))
    tuned = _with(recipe, training=short(recipe.training), detector=detector)
    yield from outliner_run.stages(
        _with(tuned, flair_check=None), replace(run, data=data.parent), few_cases=True
    )
    # The checks for unfamiliar images stay as they were. A site's cases have no T1 or T2 to teach
    # the FLAIR check, and a resemblance to so few would turn most pictures away.
    for check in (FLAIR_CHECK, RESEMBLANCE):
        if (start / check).exists():
            shutil.copyfile(start / check, run.out / check)
    # With the first recipe, a later fine-tuning takes the same share of the same rate.
    recipe.write(run.out / RECIPE)
    # The same command with newer cases would resume from these, and so learn nothing.
    for checkpoint in run.out.glob("*.checkpoint"):
        checkpoint.unlink()


def _with(section: Part, **changes: object) -> Part:
    return section.model_copy(update=changes)

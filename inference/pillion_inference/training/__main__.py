"""The process behind `pillion train`: RECIPE DATA OUT [FROM [STEPS]].

With FROM and an empty RECIPE, it fine-tunes.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import yaml
from monai.data.meta_obj import set_track_meta
from rich.progress import Progress

from pillion_inference.evaluation.comparison import compare
from pillion_inference.models.captioners import CaptionerRecipe
from pillion_inference.models.classifiers import ClassifierRecipe
from pillion_inference.models.folders import COMPARISON, RECIPE, best_device, kind_of, model_folder
from pillion_inference.models.recipe import Recipe
from pillion_inference.pretrained import MissingEncoderError
from pillion_inference.training import captioning, classifier_run, fine_tuning, outliner_run
from pillion_inference.training.run import Run
from pillion_inference.training.trainer import Trainer


def main(recipe_name: str, data: str, out: str, start: str = "", steps: str = "") -> None:
    set_track_meta(False)
    try:
        run = Run(Path(data), Path(out), best_device(), model_folder(start) if start else None)
        if run.start and not recipe_name:
            _fine_tune(run.start, run, int(steps or fine_tuning.STEPS))
            return
        place = model_folder(recipe_name)
        for stage, trainer in stages(place / RECIPE if place.is_dir() else place, run):
            _follow(stage, trainer)
    except (OSError, ValueError, yaml.YAMLError, MissingEncoderError) as error:
        sys.exit(f"Cannot train: {error}")
    print(f"The model is in {out}.")


def _fine_tune(start: Path, run: Run, steps: int) -> None:
    if run.out.resolve() == start.resolve():
        raise ValueError("--out must be another folder than --from, so that both can be compared")
    data = fine_tuning.site_set(start, run.data)
    for stage, trainer in fine_tuning.stages(start, data, run, steps):
        _follow(stage, trainer)
    compared = compare(start, run.out, data, run.device)
    (run.out / COMPARISON).write_text(json.dumps(compared, indent=2) + "\n")
    for side in (compared["before"], compared["after"]):
        print("{model}: Dice {dice}, {false_marks} false marks, {withheld} withheld".format(**side))
    print(f"{compared['verdict']}\nTo keep it as a version: pillion models add {run.out}")


def stages(recipe: Path, run: Run) -> Iterator[tuple[str, Trainer]]:
    match kind_of(recipe):
        case "classifier":
            return classifier_run.stages(ClassifierRecipe.read(recipe), run)
        case "captioner":
            return captioning.stages(CaptionerRecipe.read(recipe), run)
    return outliner_run.stages(Recipe.read(recipe), run)


def _follow(name: str, trainer: Trainer) -> None:
    started, losses = time.monotonic(), []
    with Progress() as bar:
        task = bar.add_task(name, total=trainer.schedule.steps, completed=trainer.step)
        for progress in trainer.run():
            bar.update(task, completed=progress.step)
            losses.append(progress.loss)
            if progress.scores is not None:
                scores = ", ".join(f"{one} {value:.3f}" for one, value in progress.scores.items())
                minutes = (time.monotonic() - started) / 60
                loss = sum(losses) / len(losses)
                bar.console.print(
                    f"{name}: step {progress.step}, {minutes:.1f} min, loss {loss:.3f}; "
                    f"val {scores or 'has no case'}",
                    soft_wrap=True,
                    markup=False,
                )
                losses.clear()
    if trainer.step < trainer.schedule.steps:
        print(f"{name}: stopped early, after {trainer.stale} validations without a gain.")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The process behind `pillion train`: RECIPE DATA OUT."""

import sys
import time
from pathlib import Path

import yaml
from rich.progress import Progress

from pillion_inference.models import RECIPE, SHIPPED, Recipe, best_device
from pillion_inference.training.trainer import Trainer


def main(recipe_name: str, data: str, out: str) -> None:
    shipped = SHIPPED / recipe_name / RECIPE
    try:
        recipe = Recipe.read(shipped if shipped.is_file() else Path(recipe_name))
        trainer = Trainer(recipe, Path(data), Path(out), best_device())
    except (OSError, ValueError, yaml.YAMLError) as error:
        sys.exit(f"Cannot start training: {error}")
    started, losses = time.monotonic(), []
    with Progress() as bar:
        task = bar.add_task(recipe.name, total=recipe.training.steps, completed=trainer.step)
        for progress in trainer.run():
            bar.update(task, completed=progress.step)
            losses.append(progress.loss)
            if progress.dice is not None:
                dice = ", ".join(f"{name} {value:.3f}" for name, value in progress.dice.items())
                minutes = (time.monotonic() - started) / 60
                loss = sum(losses) / len(losses)
                bar.console.print(
                    f"step {progress.step}, {minutes:.1f} min: loss {loss:.3f}; val Dice {dice}",
                    soft_wrap=True,
                )
                losses.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])

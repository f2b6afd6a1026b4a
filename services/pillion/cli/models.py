"""The subcommands that become a process of the `inference` extra."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pillion.cli.options import ConfigFile, plain_errors

app = typer.Typer()
models = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(models, name="models", help="Manage the models and their encoder.")


@app.command()
def train(
    recipe: Annotated[str, Argument(help="A recipe file, or a shipped model such as brain-flair.")],
    data: Annotated[Path, Option(metavar="DIR", help="Holds the data sets that the recipe names.")],
    out: Annotated[Path, Option(metavar="DIR", help="The model folder; a run there is resumed.")],
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Begin with this model's weights.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Train a model, on the GPU if there is one."""
    _become(config, "training", recipe, str(data), str(out), *([start] if start else []))


@app.command()
def evaluate(
    model: Annotated[str, Argument(help="A model folder, or a shipped model such as mammography.")],
    data: Annotated[Path, Option(metavar="DIR", help="Has a cases.csv or a dataset.json.")],
    out: Annotated[Path, Option(metavar="DIR", help="Gets the tables and plots.")],
    split: Annotated[str, Option(help="Which cases.")] = "val",
    config: ConfigFile = None,
) -> None:
    """Measure a model against labelled cases."""
    _become(config, "evaluation", model, str(data), str(out), split.lower())


@models.command()
def fetch(
    to: Annotated[
        Path | None, Option(metavar="DIR", help="[default: encoder_dir, or the installation]")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Download the pretrained encoder, for this server or to carry to one without internet."""
    _become(config, "pretrained", encoder_dir=to)


def _become(config: Path | None, module: str, *arguments: str, **flags: object) -> None:
    from pillion.config import load_settings
    from pillion.worker_process import inference_command

    with plain_errors():
        settings = load_settings(config, **flags)
        command, environment = inference_command(settings, module, *arguments)
    os.execve(sys.executable, command, environment)

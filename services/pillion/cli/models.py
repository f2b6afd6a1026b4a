"""The subcommands for training, judging and choosing models."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pillion.cli.options import ConfigFile, DataDir, ledger_of, plain_errors

app = typer.Typer()
models = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(models, name="models", help="Manage the models and their encoder.")


@app.command()
def train(
    data: Annotated[Path, Option(metavar="DIR", help="Holds the data sets, or is an export.")],
    out: Annotated[Path, Option(metavar="DIR", help="The model folder; a run there is resumed.")],
    recipe: Annotated[
        str, Argument(help="A recipe file, or a shipped model such as brain-flair.")
    ] = "",
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Begin with this model's weights.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="Of a fine-tuning. [default: 300]")] = None,
    config: ConfigFile = None,
) -> None:
    """Train a model, on the GPU if there is one. With --from alone, fine-tune and compare it."""
    if not (recipe or start):
        raise typer.BadParameter("name a recipe, or a model to fine-tune with --from")
    if recipe and steps:
        raise typer.BadParameter("a recipe has its own steps; --steps is for --from alone")
    _become(config, "training", recipe, str(data), str(out), start or "", str(steps or ""))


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


@app.command()
def export(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, for one set per analysis.")],
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Write the site's training cases as NIfTI, without identifiers."""
    from pillion import training_cases
    from pillion.config import load_settings
    from pillion.state.opening import open_store
    from pillion.status import existing_ledger

    with plain_errors():
        settings = load_settings(config, data_dir=data_dir)
        ledger, store = existing_ledger(settings), open_store(settings)
        for name, (train, held_out) in training_cases.export(ledger, store, out).items():
            typer.echo(f"{out / name}: {train} cases to train on, and {held_out} held out.")


@models.command()
def add(folder: Path, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Keep a trained model as a version. Nothing uses it until it is promoted."""
    from pillion import site_models
    from pillion.config import load_settings
    from pillion.state.opening import open_store
    from pillion.status import existing_ledger

    with plain_errors():
        settings = load_settings(config, data_dir=data_dir)
        name = site_models.add(folder, settings, existing_ledger(settings), open_store(settings))
    typer.echo(f"Added {name}\nPromote it in the console, or with `pillion models promote {name}`.")


@models.command("list")
def list_(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """List the site's own versions."""
    with plain_errors():
        versions = ledger_of(config, data_dir).versions
        used = [one.name for one in versions.in_use().values()]
        lines = []
        for one in versions.all():
            judged = one.comparison["verdict"] if one.comparison else "It was not compared."
            lines.append(f"{one.name}  {'in use' if one.name in used else 'unused'}  {judged}")
    typer.echo("\n".join(lines) or "There are only the shipped models.")


@models.command()
def promote(version: str, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Analyze new studies with this version."""
    from pillion.state.audit import Entry

    with plain_errors():
        entry = Entry.of_command("promote model", detail=version)
        ledger_of(config, data_dir).versions.promote(version, entry)
    typer.echo(f"{version} is in use.")


@models.command()
def rollback(version: str, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Go back from this version to the one before it, or to the shipped model."""
    from pillion.state.audit import Entry

    with plain_errors():
        entry = Entry.of_command("roll back model", detail=version)
        ledger_of(config, data_dir).versions.roll_back(version, entry)
    typer.echo(f"{version} is no longer in use.")


def _become(config: Path | None, module: str, *arguments: str, **flags: object) -> None:
    from pillion.config import load_settings
    from pillion.worker_process import inference_command

    with plain_errors():
        settings = load_settings(config, **flags)
        command, environment = inference_command(settings, module, *arguments)
    os.execve(sys.executable, command, environment)

"""The `pillion` command. Each subcommand imports what it needs, so that `--help` is quick."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pillion.roles import Role

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # its tracebacks can print a patient's details
    rich_markup_mode=None,
)

models = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(models, name="models", help="Manage the models and their encoder.")

ConfigFile = Annotated[
    Path | None, Option("--config", envvar="PILLION_CONFIG", help="A YAML file of settings.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from pillion.version import VERSION

        typer.echo(f"pillion {VERSION}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Outlines brain and breast tumors for a PACS. For research: not a certified medical device."""


@app.command()
def serve(
    config: ConfigFile = None,
    role: Annotated[
        list[Role] | None, Option(help="Run only this role; repeat for more. [default: all]")
    ] = None,
    pacs: Annotated[str | None, Option(metavar="AET@HOST:PORT", help="Where results go.")] = None,
    host: Annotated[str | None, Option(help="DICOM address. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="DICOM port. [default: 11112]")] = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="AET[@ADDRESS]", help="An allowed sender; needed beyond loopback."),
    ] = None,
    http_port: Annotated[int | None, Option(help="Metrics and probes. [default: 8112]")] = None,
    data_dir: Annotated[
        Path | None, Option(help="Ledger and store. [default: pillion-data]")
    ] = None,
    broker: Annotated[str | None, Option(metavar="AMQP_URL", help="Queue on RabbitMQ.")] = None,
    quiet_seconds: Annotated[
        float | None, Option(help="Silence after which a study is analyzed. [default: 10]")
    ] = None,
) -> None:
    """Receive studies by C-STORE, and send the results to the PACS."""
    from pillion.config import load_settings
    from pillion.logs import configure_logs

    with _plain_errors():
        settings = load_settings(
            config,
            pacs=pacs,
            host=host,
            port=port,
            allowed_senders=allow or None,
            http_port=http_port,
            data_dir=data_dir,
            broker=broker,
            quiet_seconds=quiet_seconds,
        )
        configure_logs(settings.log_level)
        from pillion import service

        service.serve(settings, set(role or []))


@app.command()
def analyze(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="DICOM files and folders.")],
    out: Annotated[Path, Option(metavar="DIR", help="Gets one folder per study.")],
    config: ConfigFile = None,
) -> None:
    """Analyze studies on disk. Exits with 1 if an analysis failed."""
    from pillion.config import load_settings
    from pillion.logs import configure_logs
    from pillion.worker_process import run_worker

    with _plain_errors():
        settings = load_settings(config)
        configure_logs("error")
        out.mkdir(parents=True, exist_ok=True)
        remote = settings.worker_address
        # The worker loads torch while this process loads the DICOM libraries.
        with nullcontext(remote) if remote else run_worker(None, settings, quiet=True) as address:
            from pillion.batch import analyze_paths

            succeeded = analyze_paths(paths, out, settings, address)
    raise typer.Exit(0 if succeeded else 1)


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


@app.command()
def demo(
    study: Annotated[
        Path | None, Argument(exists=True, help="A DICOM folder. [default: a synthetic head]")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Gets the results.")] = Path("demo-output"),
) -> None:
    """Start Pillion and a stand-in PACS, and send one study through them."""
    from pillion.demo.run import run_demo
    from pillion.logs import configure_logs

    configure_logs("error")
    with _plain_errors():
        run_demo(study, out)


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

    with _plain_errors():
        settings = load_settings(config, **flags)
        command, environment = inference_command(settings, module, *arguments)
    os.execve(sys.executable, command, environment)


@contextmanager
def _plain_errors() -> Iterator[None]:
    from pillion.config import ConfigError

    try:
        yield
    except (ConfigError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None

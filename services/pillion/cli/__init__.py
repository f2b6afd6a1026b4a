"""The `pillion` command. Each subcommand imports what it needs, so that `--help` is quick."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pillion.cli import accounts, administration, models, rules
from pillion.cli.options import Broker, ConfigFile, DataDir, Pacs, plain_errors
from pillion.roles import Role

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # its tracebacks can print a patient's details
    rich_markup_mode=None,
)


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
    pacs: Pacs = None,
    host: Annotated[str | None, Option(help="DICOM address. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="DICOM port. [default: 11112]")] = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="AET[@ADDRESS]", help="An allowed sender; needed beyond loopback."),
    ] = None,
    http_port: Annotated[int | None, Option(help="Console and probes. [default: 8112]")] = None,
    data_dir: DataDir = None,
    broker: Broker = None,
    quiet_seconds: Annotated[
        float | None, Option(help="Silence after which a study is analyzed. [default: 10]")
    ] = None,
) -> None:
    """Receive studies by C-STORE, and send the results to the PACS."""
    from pillion.config import load_settings
    from pillion.logs import configure_logs

    with plain_errors():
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
    model: Annotated[
        Path | None, Option(metavar="DIR", help="A model of your own, in place of the shipped one.")
    ] = None,
    sign: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="What you see in a slide; `pillion rules` lists them."),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Analyze studies on disk. Exits with 1 if an analysis failed."""
    from pillion.config import load_settings
    from pillion.logs import configure_logs
    from pillion.worker_process import run_worker

    with plain_errors():
        settings, signs = load_settings(config), rules.signs_in(sign or [])
        configure_logs("error")
        out.mkdir(parents=True, exist_ok=True)
        remote = settings.worker_address
        # The worker loads torch while this process loads the DICOM libraries.
        with nullcontext(remote) if remote else run_worker(None, settings, brief=True) as address:
            from pillion.batch import analyze_paths

            succeeded = analyze_paths(paths, out, settings, address, model, signs)
    raise typer.Exit(0 if succeeded else 1)


@app.command()
def demo(
    study: Annotated[
        Path | None, Argument(exists=True, help="A DICOM folder. [default: a synthetic head]")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Gets the results.")] = Path("demo-output"),
    console: Annotated[
        bool, Option("--console", help="Keep running, with an account for each role.")
    ] = False,
) -> None:
    """Start Pillion and a stand-in PACS, and send one study through them."""
    from pillion.demo.run import run_demo
    from pillion.logs import configure_logs

    configure_logs("error")
    with plain_errors():
        run_demo(study, out, stay=console)


app.add_typer(administration.app)
app.add_typer(models.app)
app.add_typer(rules.app)
app.add_typer(accounts.app, name="user", help="Manage the console's accounts.")

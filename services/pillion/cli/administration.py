"""The subcommands for looking after a running Pillion."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pillion.cli.options import Broker, ConfigFile, DataDir, Pacs, ledger_of, plain_errors

app = typer.Typer()

Studies = Annotated[
    list[str] | None,
    Argument(
        metavar="[STUDY]...", help="A Study Instance UID, accession number or id in the logs."
    ),
]


@app.command()
def route(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="DICOM files and folders.")],
    calling_ae: Annotated[str | None, Option(help="As if this sender had sent them.")] = None,
    called_ae: Annotated[str | None, Option(help="As if they were sent to this title.")] = None,
    config: ConfigFile = None,
) -> None:
    """Explain what would happen to each series, and why. Nothing is analyzed or sent."""
    from pillion.analyzer.routing.explain import explain
    from pillion.batch import find_studies
    from pillion.config import load_settings
    from pillion.logs import configure_logs

    configure_logs("error")
    with plain_errors():
        settings = load_settings(config)
        studies = find_studies(paths, None, settings)
    for uid, instances in sorted(studies.items()):
        for meta in (instance.header.file_meta for instance in instances):
            if calling_ae:
                meta.SendingApplicationEntityTitle = calling_ae
            if called_ae:
                meta.ReceivingApplicationEntityTitle = called_ae
        typer.echo("\n".join([f"Study {uid}", *explain(instances, settings)]))
    if not studies:
        typer.echo("No DICOM study was found.")


@app.command()
def doctor(
    config: ConfigFile = None, pacs: Pacs = None, data_dir: DataDir = None, broker: Broker = None
) -> None:
    """Check the settings, disk, broker, worker and destinations. Exits with 1 on a problem."""
    from pillion.config import load_settings
    from pillion.doctor import examine
    from pillion.logs import configure_logs

    configure_logs("critical")
    with plain_errors():
        settings = load_settings(config, pacs=pacs, data_dir=data_dir, broker=broker)
    levels = set()
    for name, finding in examine(settings):
        typer.echo(f"{finding.level:8} {name}: {finding.text}")
        levels.add(finding.level)
    raise typer.Exit(int("problem" in levels))


@app.command()
def echo(
    address: Annotated[str, Argument(metavar="AET@HOST:PORT")],
    tls: Annotated[bool, Option("--tls", help="With the certificate in the settings.")] = False,
    config: ConfigFile = None,
) -> None:
    """Send a C-ECHO, from the AE title in the settings."""
    from pillion.config import ConfigError, load_settings
    from pillion.config.peers import Node
    from pillion.logs import configure_logs
    from pillion.sender.c_store import CStore

    configure_logs("critical")
    with plain_errors():
        try:
            node = Node.parse(address)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        if not CStore(node, tls, load_settings(config)).echo():
            raise ConfigError(f"{address} does not answer C-ECHO")
    typer.echo(f"{address} answers.")


@app.command()
def status(
    studies: Studies = None,
    failed: Annotated[bool, Option("--failed", help="List only failed studies.")] = False,
    unfinished: Annotated[bool, Option("--unfinished", help="List only unfinished ones.")] = False,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 20,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """List the latest studies, or show all about the named ones."""
    from pillion import status as view
    from pillion.state.states import UNFINISHED, State

    with plain_errors():
        ledger = ledger_of(config, data_dir)
        states = [*UNFINISHED * unfinished, *[State.FAILED] * failed]
        lines = [] if studies else [*view.overview(ledger, states, limit)]
        for study in view.find(ledger, studies or []):
            lines += view.describe_study(study, ledger.history.details(study.id))
    typer.echo("\n".join(line.rstrip() for line in lines))


@app.command()
def retry(
    studies: Studies = None,
    failed: Annotated[bool, Option("--failed", help="Every failed study.")] = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Run studies again, and offer their refused results again. What succeeded stands."""
    from pillion import status as view
    from pillion.state.states import State

    if not (studies or failed):
        raise typer.BadParameter("name a study, or give --failed")
    with plain_errors():
        ledger = ledger_of(config, data_dir)
        chosen = [*view.find(ledger, studies or [])]
        chosen += ledger.history.studies(None, [State.FAILED]) if failed else []
        typer.echo("\n".join(view.retry(ledger, chosen)) or "No study has failed.")


@app.command()
def abandon(destination: str, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Give up the results that wait for a destination which is gone for good."""
    with plain_errors():
        count = ledger_of(config, data_dir).results.abandon(destination)
    typer.echo(f"{count} studies no longer wait for {destination}.")


@app.command()
def migrate(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Create the ledger, or bring it to this version's format. `serve` does that too."""
    from pillion.config import load_settings
    from pillion.state.migrations import FORMAT_VERSION
    from pillion.state.opening import open_ledger

    with plain_errors():
        open_ledger(load_settings(config, data_dir=data_dir))
    typer.echo(f"The ledger has format {FORMAT_VERSION}.")

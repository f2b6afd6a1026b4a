"""What the subcommands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

if TYPE_CHECKING:
    from pillion.state.ledger import Ledger

ConfigFile = Annotated[
    Path | None, Option("--config", envvar="PILLION_CONFIG", help="A YAML file of settings.")
]
DataDir = Annotated[Path | None, Option(help="Ledger and store. [default: pillion-data]")]
Pacs = Annotated[str | None, Option(metavar="AET@HOST:PORT", help="Where results go.")]
Broker = Annotated[str | None, Option(metavar="AMQP_URL", help="Queue on RabbitMQ.")]


@contextmanager
def plain_errors() -> Iterator[None]:
    from pillion.config import ConfigError
    from pillion.logs import SafeError

    try:
        yield
    except (ConfigError, SafeError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def ledger_of(config: Path | None, data_dir: Path | None) -> "Ledger":
    from pillion.config import load_settings
    from pillion.status import existing_ledger

    return existing_ledger(load_settings(config, data_dir=data_dir))

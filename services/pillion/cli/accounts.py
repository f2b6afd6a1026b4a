"""`pillion user`: the console's accounts."""

import sys
from typing import Annotated

import typer
from typer import Option

from pillion.cli.options import ConfigFile, DataDir, ledger_of, plain_errors
from pillion.roles import UserRole

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@app.command()
def add(
    name: str,
    role: Annotated[UserRole, Option(help="A referrer is a referring physician.")],
    full_name: Annotated[str, Option(help="As reviewed reports will carry it.")] = "",
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from pillion.config import load_settings
    from pillion.state.audit import Entry
    from pillion.state.opening import open_ledger

    with plain_errors():
        settings = load_settings(config, data_dir=data_dir)
        entry = Entry.of_command("add account", detail=f"{name} as {role}")
        open_ledger(settings).accounts.add(name, full_name, role, _password(), entry)
    place = "the database" if settings.database else settings.data_dir.resolve()
    typer.echo(f"Added {name} as {role}, in {place}.")


@app.command("list")
def list_(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """List the accounts."""
    with plain_errors():
        for one in ledger_of(config, data_dir).accounts.all():
            typer.echo(f"{one.name:24} {one.role:14} {one.full_name}{' (disabled)' * one.disabled}")


@app.command()
def change(
    name: str,
    role: UserRole | None = None,
    password: Annotated[bool, Option("--password", help="Ask for a new one.")] = False,
    disabled: Annotated[bool | None, Option("--disable/--enable")] = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Change a role. Or change a password or disable the account, which ends its sessions."""
    from pillion.state.audit import Entry

    if not (role or password or disabled is not None):
        raise typer.BadParameter("give --role, --password, --disable or --enable")
    with plain_errors():
        accounts, entry = ledger_of(config, data_dir).accounts, Entry.of_command("change account")
        secret = _password() if password else None
        accounts.change(name, entry, role=role, password=secret, disabled=disabled)
    typer.echo(f"Changed {name}.")


@app.command()
def token(
    name: str,
    label: Annotated[str, Option(help="What it is for.")] = "command line",
    days: Annotated[int, Option(min=1, max=3650)] = 90,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new API token, which may do what this account may."""
    from pillion.state.audit import Entry

    with plain_errors():
        ledger = ledger_of(config, data_dir)
        account, entry = ledger.accounts.get(name), Entry.of_command("make token", detail=name)
        typer.echo(ledger.passes.issue(account.name, days * 86_400, label or "unnamed", entry))


def _password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")

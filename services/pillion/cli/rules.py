"""`pillion rules`: checking a fuzzy rule base, and asking it without a picture."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from pillion.cli.options import ConfigFile, plain_errors

app = typer.Typer()


def signs_in(words: list[str]) -> dict[str, str]:
    """A name alone means that the sign is there."""
    signs: dict[str, str] = {}
    for word in words:
        name, given, value = (part.strip().lower() for part in word.partition("="))
        if (name := name.replace("-", "_")) in signs:
            raise typer.BadParameter(f"{name} is given twice")
        signs[name] = value if given else "yes"
    return signs


@app.command()
def rules(
    name: Annotated[str, Argument(metavar="histology|cytology")],
    signs: Annotated[list[str] | None, Argument(metavar="[NAME=VALUE]...")] = None,
    as_json: Annotated[bool, Option("--json", help="As in result.json.")] = False,
    config: ConfigFile = None,
) -> None:
    """Check a fuzzy rule base and list its inputs, or see what it makes of some signs."""
    from dataclasses import asdict

    from pillion.config import ConfigError, load_settings
    from pillion.reports.rules.files import read_rule_bases
    from pillion.reports.rules.reasoning import explained, reason

    with plain_errors():
        bases, given = read_rule_bases(load_settings(config).rule_base_dir), signs_in(signs or [])
        if not (base := bases.get(name)):
            raise ConfigError(f"the rule bases are {' and '.join(bases)}")
        for warning in base.warnings:
            typer.echo(f"Warning: {warning}", err=True)
        base.check(given)
    if given or as_json:
        found = reason(base, given, {})
        typer.echo(json.dumps(asdict(found), indent=2) if as_json else "\n".join(explained(found)))
        return
    typer.echo(f"{len(base.rules)} rules for {len(base.diagnoses)} diagnoses. The inputs:")
    for key, one in base.inputs.items():
        typer.echo(f"  {key}={'|'.join(one.choices)}".ljust(50) + f" {one.label}")

"""Reading the settings, and saying what is wrong with them without quoting a secret."""

import os
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource, SettingsError

from pillion.config.settings import Settings

SECRETS = ("broker", "database")  # each may be given as NAME_file


class ConfigError(Exception):
    """Pillion cannot start as it is set up. The message says what to change."""


def load_settings(file: Path | None, **flags: Any) -> Settings:
    values: dict[str, Any] = {}
    for source in (_written(file), _variables(), flags):
        given = {str(k).replace("-", "_"): v for k, v in source.items() if v is not None}
        for name in SECRETS:
            if path := given.pop(f"{name}_file", None):
                given[name] = _read(Path(str(path))).decode("utf-8-sig").strip()
        values |= given
    try:
        return Settings(**values)
    except ValidationError as error:
        problems = {
            ": ".join([*_place(problem["loc"]), _plain(problem["msg"])]): None
            for problem in error.errors()
        }
        raise ConfigError("; ".join(problems)) from None


def _written(file: Path | None) -> dict[Any, Any]:
    try:
        written = (yaml.safe_load(_read(file)) if file else None) or {}
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold the broker's password.
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise ConfigError(f"{file} is not valid YAML (line {line})") from None
    if not isinstance(written, dict):
        raise ConfigError(f"{file} must hold lines of the form 'setting: value'")
    return written


def _variables() -> dict[str, Any]:
    files = {f"{name}_file": os.environ.get(f"PILLION_{name.upper()}_FILE") for name in SECRETS}
    try:
        return EnvSettingsSource(Settings)() | files
    except SettingsError:
        raise ConfigError(
            "PILLION_DESTINATIONS, PILLION_RULES and PILLION_OIDC must hold JSON"
        ) from None


def _read(file: Path) -> bytes:
    try:
        return file.expanduser().read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {file}: {error.strerror}") from None


def _place(location: tuple[int | str, ...]) -> list[str]:
    nested = location[:1] in (("rules",), ("destinations",), ("oidc",))
    parts = location[: 3 if nested else 1]
    return [f"rule {part + 1}" if isinstance(part, int) else part for part in parts]


def _plain(message: str) -> str:
    message = message.removeprefix("Value error, ")
    return message.replace("Extra inputs are not permitted", "no such setting")

"""Reading the shipped rule bases and a site's own, and naming the place of a fault."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from pillion.config import ConfigError
from pillion.reports import knowledge
from pillion.reports.rules.bases import RuleBase

SHIPPED = Path(knowledge.__file__).with_name("rules")


def read_rule_bases(folder: Path | None = None) -> dict[str, RuleBase]:
    """A site's file takes the place of the shipped one of its name."""
    files = {file.name: file for file in sorted(SHIPPED.glob("*.yaml"))}
    if folder and not folder.is_dir():
        raise ConfigError(f"rule_base_dir: {folder} is not a folder")
    for file in folder.glob("[!.]*") if folder else ():
        if not re.search(r"\.ya?ml(\.txt|\.rtf)?$", file.name, re.I):  # as editors rename it
            continue
        if file.name not in files:
            raise ConfigError(f"{file} is not one of {', '.join(files)}")
        files[file.name] = file
    return {file.stem: _read(file) for file in files.values()}


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """YAML would keep the last of two `all` lists in silence, as when a dash is forgotten."""
        keys = [key.value for key, _ in node.value]
        for number, (key, _) in enumerate(node.value):
            if key.value in keys[:number]:
                raise yaml.YAMLError(
                    f"`{key.value}` stands twice, at line {key.start_mark.line + 1}"
                )
        return super().construct_mapping(node, deep)


# `no` may be a term. `malignant: no` still becomes a truth value, by its type.
_Loader.add_constructor("tag:yaml.org,2002:bool", lambda _, node: node.value)


def _read(file: Path) -> RuleBase:
    try:
        with file.open("rb") as opened:
            written = yaml.load(opened, _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise ConfigError(f"{file} cannot be read as YAML in UTF-8: {error}") from None
    if not isinstance(written, dict):
        raise ConfigError(f"{file} needs the keys `inputs`, `diagnoses` and `rules`")
    written["name"] = file.stem
    try:
        faults = list((base := RuleBase.model_validate(written)).faults())
    except ValidationError as error:
        faults = [
            f"{_place(one['loc'], written)}: {one['msg'].removeprefix('Value error, ')}"
            for one in error.errors()
        ]
    if faults:
        raise ConfigError(f"{file}: {'; '.join(faults)}")
    return base


def _place(location: tuple[int | str, ...], written: dict[str, Any]) -> str:
    match location:
        case ("rules", int(number), *rest):
            rule = written["rules"][number]
            name = rule.get("name", "unnamed") if isinstance(rule, dict) else "unnamed"
            return ": ".join([f"rule {number + 1} ({name})", *map(str, rest[:1])])
    return ".".join(map(str, location))

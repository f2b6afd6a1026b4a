"""The site's own model versions: taking one in, and handing those in use to the pipeline."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pillion.config import ConfigError, Settings
from pillion.state import versions
from pillion.state.audit import Entry
from pillion.state.ledger import Ledger
from pillion.state.store import Store
from pillion.worker_process import inference_command

SiteModels = Callable[[str], Mapping[str, bytes]]  # from an analysis, to archives by kind


def packed(folder: Path, settings: Settings) -> tuple[dict[str, Any], bytes]:
    """A model's description and its archive, once it has been seen to load."""
    with tempfile.NamedTemporaryFile() as archive:
        command, variables = inference_command(
            settings, "models.archives", str(folder), archive.name
        )
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise ConfigError(done.stderr.strip())
        return json.loads(done.stdout), archive.read()


def add(folder: Path, settings: Settings, ledger: Ledger, store: Store) -> str:
    """Gives the version's name. It is not used until someone promotes it."""
    described, archive = packed(folder, settings)
    name: str = described["name"]
    if all(one.name != name for one in ledger.versions.all()):
        key = store.put(versions.FOLDER, archive, ".zip")
        ledger.versions.add(described, key, Entry.of_command("add model", detail=name))
    return name


def promoted(ledger: Ledger, store: Store) -> SiteModels:
    read = lru_cache(8)(store.get)
    return lambda analysis: {
        kind: read(one.key)
        for kind, one in ledger.versions.in_use().items()
        if one.analysis == analysis
    }


def tried(folder: Path, settings: Settings) -> SiteModels:
    described, archive = packed(folder, settings)
    return lambda analysis: (
        {described["kind"]: archive} if analysis == described["analysis"] else {}
    )

"""`pillion analyze`: the service's pipeline, on files and folders."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rich.console import Console
from rich.progress import Progress

from pillion.analyzer.pipeline import Output, Pipeline
from pillion.analyzer.routing import route
from pillion.analyzer.worker_client import WorkerClient
from pillion.config import ConfigError, Settings
from pillion.dicom.documents import summary_pdf
from pillion.dicom.instances import Instance, InvalidInstanceError, open_instance
from pillion.dicom.provenance import KINDS
from pillion.logs import describe, study_id
from pillion.reports.nuclei import FILES
from pillion.reports.result import ANALYZED, Outcome, Result
from pillion.reports.rules.bases import check_for_any
from pillion.reports.rules.files import read_rule_bases
from pillion.reports.text import caption
from pillion.reports.wording import site_wording

WORKER_START_SECONDS = 120
RESULT_FILE = "result.json"
_OURS = re.compile(
    rf"result\.json|({'|'.join(KINDS)})(-\d+)?\.dcm|summary(-\d+)?\.pdf|{'|'.join(FILES)}"
)

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def analyze_paths(
    paths: Sequence[Path],
    out: Path,
    settings: Settings,
    address: str,
    model: Path | None,
    signs: Mapping[str, str],
) -> bool:
    """Write one folder per study. False if any analysis failed."""
    client = WorkerClient(address, settings, patience=WORKER_START_SECONDS)
    bases, outcomes = read_rule_bases(settings.rule_base_dir), []
    check_for_any(bases.values(), signs)
    pipeline = Pipeline(client, site_wording(settings), rule_bases=bases, signs=signs)
    if model:
        from pillion.site_models import tried  # the ledger's libraries are slow to load

        pipeline = replace(pipeline, site_models=tried(model, settings))
    with closing(client), Progress(console=console, disable=not console.is_terminal) as progress:
        studies = find_studies(paths, out, settings, partial(progress.track, description="Reading"))
        if signs and len(studies) > 1:
            raise ConfigError(f"--sign describes one study, and there are {len(studies)}")
        for uid, instances in progress.track(sorted(studies.items()), description="Analyzing"):
            outputs = _analyze(uid, instances, pipeline, settings)
            _write(out / uid, outputs)
            for output in outputs:
                console.print(f"{out / uid}: {_headline(output.result)}")
                outcomes.append(output.result.outcome)
    if not outcomes:
        console.print("No DICOM study was found.")
    return Outcome.FAILED not in outcomes


def _files(paths: Sequence[Path], out: Path | None) -> Iterator[Path]:
    """Every file below the paths, but for results of an earlier run."""
    seen, out = set(), out and out.resolve()
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for name, folders, files in os.walk(path, onerror=_unreadable, followlinks=True):
            folder = Path(name)
            if (real := folder.resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders.sort()
            if real.parent == out and RESULT_FILE in files:
                files = [file for file in files if not _OURS.fullmatch(file)]
            yield from (folder / file for file in sorted(files))


def _opened(file: Path) -> BinaryIO:
    return file.open("rb")


def _unreadable(error: OSError) -> None:
    _skip(error.filename, error.strerror)


def _skip(path: object, why: object) -> None:
    name = os.fsencode(str(path)).decode(errors="replace")
    console.print(f"Could not use {name}: {why}")


def find_studies(
    paths: Sequence[Path],
    out: Path | None,
    settings: Settings,
    track: Callable[[list[Path]], Iterable[Path]] = iter,
) -> dict[str, list[Instance]]:
    """Instances by Study Instance UID. Files that cannot be used are listed on the console."""
    studies: dict[str, dict[str, Instance]] = defaultdict(dict)
    for file in track(list(_files(paths, out))):
        try:
            if file.exists() and not file.is_file():
                raise InvalidInstanceError("not a regular file")
            if file.stat().st_size > (largest := settings.max_object_mb * 2**20):
                raise InvalidInstanceError(f"larger than the limit of {settings.max_object_mb} MB")
            instance = open_instance(partial(_opened, file), largest)
        except OSError as error:
            _skip(file, error.strerror)
        except InvalidInstanceError as error:
            _skip(file, error)
        else:
            studies[instance.study_uid][instance.sop_uid] = instance
    return {uid: list(instances.values()) for uid, instances in studies.items()}


def _analyze(
    uid: str, instances: Sequence[Instance], pipeline: Pipeline, settings: Settings
) -> list[Output]:
    """Analyzed results first. A fault in one study or analysis does not stop the others."""

    def failed(analysis: str | None, error: Exception) -> Output:
        return Output(Result(analysis, Outcome.FAILED, reason=describe(error)))

    try:
        routes = route(instances, settings)
    except Exception as error:
        return [failed(None, error)]
    outputs = []
    for chosen in routes:
        try:
            outputs.append(pipeline.analyze(chosen, study_id(uid)))
        except Exception as error:
            outputs.append(failed(chosen.analysis, error))
    return sorted(outputs, key=lambda output: output.result.outcome not in ANALYZED)


def _write(folder: Path, outputs: Sequence[Output]) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    for file in list(folder.iterdir()):  # an earlier outline must not stand beside a new decline
        if _OURS.fullmatch(file.name):
            file.unlink()
    counts: Counter[str] = Counter()
    for kind, written in (pair for output in outputs for pair in output.written):
        counts[kind] += 1
        name = kind if counts[kind] == 1 else f"{kind}-{counts[kind]}"
        (folder / f"{name}.dcm").write_bytes(written.data)
        if kind == "summary":
            (folder / f"{name}.pdf").write_bytes(summary_pdf(written.dataset))
    for name, data in (pair for output in outputs for pair in output.files.items()):
        (folder / name).write_bytes(data)
    document = {"study_uid": folder.name, "results": [one.document for one in outputs]}
    (folder / RESULT_FILE).write_text(json.dumps(document, indent=2) + "\n")


def _headline(result: Result) -> str:
    details = result.reason or "; ".join(caption(result, one) for one in result.findings)
    return f"{result.outcome}: {details}" if details else result.outcome

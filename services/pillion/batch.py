"""`pillion analyze`: the service's pipeline, on files and folders."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from pillion.analyzer import pipeline
from pillion.analyzer.routing import route
from pillion.analyzer.worker_client import WorkerClient
from pillion.config import Settings
from pillion.dicom.documents import summary_pdf
from pillion.dicom.instances import Instance, InvalidInstanceError, read_instance
from pillion.logs import describe, study_id
from pillion.reports.result import Outcome, Result
from pillion.reports.text import as_json, sizes

WORKER_START_SECONDS = 120
RESULT_FILE = "result.json"
SUMMARY_FILE = "summary.pdf"

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def analyze_paths(paths: Sequence[Path], out: Path, settings: Settings, address: str) -> bool:
    """Write one folder per study. False if any analysis failed."""
    client = WorkerClient(
        address, deadline=settings.analysis_seconds, patience=WORKER_START_SECONDS
    )
    outcomes = []
    with closing(client), Progress(console=console, disable=not console.is_terminal) as progress:
        studies = find_studies(paths, out, partial(progress.track, description="Reading"))
        for uid, instances in progress.track(sorted(studies.items()), description="Analyzing"):
            output = _analyze(uid, instances, client)
            _write(out / uid, output)
            console.print(f"{out / uid}: {_headline(output.result)}")
            outcomes.append(output.result.outcome)
    if not outcomes:
        console.print("No DICOM study was found.")
    return Outcome.FAILED not in outcomes


def _files(paths: Sequence[Path], out: Path) -> Iterator[Path]:
    """Every file below the paths, but for results of an earlier run."""
    seen, out = set(), out.resolve()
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
            ours = _result_files() if real.parent == out and RESULT_FILE in files else []
            yield from (folder / file for file in sorted(files) if file not in ours)


def _unreadable(error: OSError) -> None:
    _skip(error.filename, error.strerror)


def _skip(path: object, why: object) -> None:
    name = os.fsencode(str(path)).decode(errors="replace")
    console.print(f"Could not use {name}: {why}")


def find_studies(
    paths: Sequence[Path], out: Path, track: Callable[[list[Path]], Iterable[Path]] = iter
) -> dict[str, list[Instance]]:
    """Instances by Study Instance UID. Files that cannot be used are listed on the console."""
    studies: dict[str, dict[str, Instance]] = defaultdict(dict)
    for file in track(list(_files(paths, out))):
        try:
            if file.exists() and not file.is_file():
                raise InvalidInstanceError("not a regular file")
            instance = read_instance(file.read_bytes)
        except OSError as error:
            _skip(file, error.strerror)
        except InvalidInstanceError as error:
            _skip(file, error)
        else:
            studies[instance.study_uid][instance.sop_uid] = instance
    return {uid: list(instances.values()) for uid, instances in studies.items()}


def _analyze(uid: str, instances: Sequence[Instance], worker: WorkerClient) -> pipeline.Output:
    analysis = None
    try:
        chosen = route(instances)
        analysis = chosen.analysis
        return pipeline.analyze(chosen, worker, study_id(uid))
    except Exception as error:  # the other studies still deserve their results
        return pipeline.Output(Result(analysis, Outcome.FAILED, reason=describe(error)), {})


def _result_files() -> list[str]:
    return [RESULT_FILE, SUMMARY_FILE, *(f"{kind}.dcm" for kind in pipeline.KINDS)]


def _write(folder: Path, output: pipeline.Output) -> None:
    folder.mkdir(exist_ok=True)
    for name in _result_files():  # an earlier outline must not stand beside a new decline
        (folder / name).unlink(missing_ok=True)
    for kind, dataset in output.objects.items():
        (folder / f"{kind}.dcm").write_bytes(pipeline.encode(dataset))
    if summary := output.objects.get("summary"):
        (folder / SUMMARY_FILE).write_bytes(summary_pdf(summary))
    document = {"study_uid": folder.name, "results": [as_json(output.result)]}
    (folder / RESULT_FILE).write_text(json.dumps(document, indent=2) + "\n")


def _headline(result: Result) -> str:
    details = result.reason or "; ".join(f"{one.side}, {sizes(one)}" for one in result.findings)
    return f"{result.outcome}: {details}" if details else result.outcome

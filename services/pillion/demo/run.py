"""`pillion demo`: the real service between a stand-in PACS and itself."""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from PIL import Image
from pydicom import Dataset

from pillion.batch import console, find_studies
from pillion.config import ConfigError, Settings
from pillion.demo.pacs import LOOPBACK, StandInPacs, free_port, push
from pillion.demo.synthetic_head import synthetic_head
from pillion.dicom.documents import summary_pdf
from pillion.logs import study_id
from pillion.roles import UserRole
from pillion.state.audit import Entry
from pillion.state.ledger import Ledger
from pillion.state.states import State

PATIENCE_SECONDS = 600


def run_demo(folder: Path | None, out: Path, *, stay: bool = False) -> None:
    if folder:
        found = find_studies([folder], out, Settings.model_construct())
        studies = {uid: [one.dataset() for one in study] for uid, study in found.items()}
        if not studies:
            raise ConfigError(f"there is no DICOM study in {folder}")
    else:
        console.print("No study given, so this sends a synthetic head: a drawing, not a person.")
        series = synthetic_head().series()
        studies = {series[0].StudyInstanceUID: series}

    out.mkdir(parents=True, exist_ok=True)
    port, http_port = free_port(), free_port()
    with (
        closing(StandInPacs(free_port())) as pacs,
        tempfile.TemporaryDirectory(prefix="pillion-demo-") as data,
        _service(port, http_port, pacs.address, Path(data), out / "pillion.log") as wait_for,
    ):
        console.print(f"Pillion is PILLION@{LOOPBACK}:{port}; the stand-in PACS is {pacs.address}.")
        ledger = Ledger(Path(data) / "ledger.sqlite")
        for uid, images in studies.items():
            stored = sum(reply.get("Status") == 0 for reply in push(images, port))
            console.print(f"\nSent {len(images)} images by C-STORE; Pillion stored {stored}.")
            study = study_id(uid)
            over = (None, State.DONE, State.FAILED)
            wait_for(lambda study=study, over=over: ledger.history.state(study) in over)
            for result in {one.analysis: one for one in ledger.results.of(study)}.values():
                console.print(f"Outcome: {result.document['outcome']}\n{result.document['report']}")
            if ledger.history.state(study) is not State.DONE:
                raise ConfigError(f"the study was not analyzed; see {out / 'pillion.log'}")
            _save([one for one in pacs.received if one.StudyInstanceUID == uid], out / uid)
        if stay:
            _offer_console(ledger, f"http://{LOOPBACK}:{http_port}/")
        else:
            console.print("\nTo review it in your browser, run `pillion demo --console`.")


def _offer_console(ledger: Ledger, address: str) -> None:
    password = secrets.token_urlsafe(12)
    for role in UserRole:
        ledger.accounts.add(role, f"Demo {role}", role, password, Entry.of_command("add account"))
    with suppress(KeyboardInterrupt):
        console.print(f"\nThe console is at {address}")
        console.print(f"User names: {', '.join(UserRole)}\nPassword: {password}")
        console.print("Ctrl-C ends the demo, and deletes its studies and accounts.")
        while True:
            time.sleep(0.5)


@contextmanager
def _service(
    port: int, http_port: int, pacs: str, data: Path, log: Path
) -> Iterator[Callable[[Callable[..., bool]], None]]:
    """Yield a function that waits for a condition for as long as the service lives."""
    flags = {
        "port": port,
        "http-port": http_port,
        "pacs": pacs,
        "data-dir": data,
        "quiet-seconds": 1,
    }
    command = [sys.executable, "-m", "pillion", "serve", *(f"--{k}={v}" for k, v in flags.items())]
    # A site's own settings could point this at its real broker.
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("PILLION_")}

    def is_ready() -> bool:
        try:
            with closing(HTTPConnection(LOOPBACK, http_port, timeout=5)) as connection:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
        except OSError:
            return False

    def wait_for(condition: Callable[..., bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if process.poll() is not None or time.monotonic() > deadline:
                raise ConfigError(f"Pillion stopped or is stuck; see {log}")
            time.sleep(0.1)

    with (
        log.open("wb") as file,
        subprocess.Popen(command, env=environment, stdout=file, stderr=file) as process,
    ):
        try:
            wait_for(is_ready)
            yield wait_for
        finally:
            process.terminate()


def _save(objects: Sequence[Dataset], folder: Path) -> None:
    for file in list(folder.glob("*")):  # from an earlier run
        if re.fullmatch(r"(SEG|SR|OT|DOC|overlay|summary)(-\d+)?\.(dcm|png|pdf)", file.name):
            file.unlink()
    if not objects:
        console.print("Nothing was sent to the PACS.")
        return
    folder.mkdir(exist_ok=True)
    console.print(f"\nThe PACS received these, now in {folder}:")
    counts: Counter[str] = Counter()
    to_open = []
    for one in objects:
        counts[one.Modality] += 1
        suffix = f"-{counts[one.Modality]}" if counts[one.Modality] > 1 else ""
        one.save_as(file := folder / f"{one.Modality}{suffix}.dcm")
        console.print(f"  {file.name:8} {one.SeriesDescription}")
        if one.Modality == "OT":
            Image.fromarray(one.pixel_array).save(file := folder / f"overlay{suffix}.png")
            to_open.append(f"Overlay picture: {file}")
        if one.Modality == "DOC":
            (file := folder / f"summary{suffix}.pdf").write_bytes(summary_pdf(one))
            to_open.append(f"Patient summary: {file}")
    console.print("\n".join(to_open))

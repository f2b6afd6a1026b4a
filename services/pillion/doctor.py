"""`pillion doctor`: tries all that Pillion depends on, and says how to mend what is wrong."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from pydicom import uid

from pillion.config import ConfigError, Destination, Settings
from pillion.logs import SafeError
from pillion.reports.rules.files import read_rule_bases
from pillion.reports.wording import site_wording
from pillion.roles import UserRole
from pillion.sender.c_store import CStore
from pillion.sender.role import transport
from pillion.state.opening import open_ledger, open_queue, open_store
from pillion.state.states import ANALYZE, LEARN, State, delivery_task
from pillion.tls import client_context
from pillion.worker_channel import is_serving, open_channel
from pillion.worker_process import run_worker

RESULT_CLASSES = (
    uid.SegmentationStorage,
    uid.Comprehensive3DSRStorage,
    uid.SecondaryCaptureImageStorage,
    uid.EncapsulatedPDFStorage,
)
ROOMY_BYTES = 5 * 2**30
WORKER_START_SECONDS = 120


@dataclass(frozen=True)
class Finding:
    level: str  # ok, warning or problem
    text: str


Check = Callable[[Settings], Iterator[Finding]]


def examine(settings: Settings) -> Iterator[tuple[str, Finding]]:
    checks: dict[str, tuple[Check, str]] = {
        "settings": (_settings, "Mend that setting or file."),
        "store": (_store, "Check data_dir, or `store`, its endpoint and its credentials."),
        "ledger": (_ledger, "Check data_dir, or `database` and that its server runs."),
        "console": (_console, "Check `oidc`, and that the ledger answers."),
        "broker": (_broker, "Check `broker`: its host, user, password and virtual host."),
        "worker": (_worker, "Check worker_address and worker_tls, and read the worker's log."),
    }
    for name, one in settings.all_destinations.items():
        advice = "Check its address, the firewall, and that it lists Pillion as a sender."
        checks[f"destination {name}"] = (partial(_destination, one), advice)
    for name, (check, advice) in checks.items():
        try:
            yield from ((name, finding) for finding in check(settings))
        except (ConfigError, SafeError, OSError) as error:
            yield name, Finding("problem", f"{str(error).rstrip('.')}. {advice}")


def _settings(settings: Settings) -> Iterator[Finding]:
    site_wording(settings)
    client_context(settings)
    for base in read_rule_bases(settings.rule_base_dir).values():
        yield from (Finding("warning", f"{warning}.") for warning in base.warnings)
    yield Finding("ok", f"listens as {settings.ae_title}@{settings.host}:{settings.port}")
    if not settings.all_destinations:
        yield Finding("warning", "results would go nowhere. Give --pacs AET@HOST:PORT.")
    if loose := [one.ae_title for one in settings.allowed_senders if not one.network]:
        yield Finding("warning", f"anyone can call itself {loose[0]}. Allow it as AET@ADDRESS.")


def _store(settings: Settings) -> Iterator[Finding]:
    store = open_store(settings)
    store.get(store.put("doctor", b"a test"))
    store.delete_study("doctor", time.time() + 3600)
    free, advice = store.free_bytes(), "Enlarge the disk, or lower retention_days."
    room = f"{free / 2**30:.1f} GB are free"
    if free < settings.min_free_mb * 2**20:
        yield Finding("problem", f"{room}, so every image is refused. {advice}")
    elif free < ROOMY_BYTES:
        yield Finding("warning", f"only {room}. {advice}")
    else:
        yield Finding("ok", "writes, reads and deletes" + ("" if settings.store else f"; {room}"))


def _ledger(settings: Settings) -> Iterator[Finding]:
    ledger = open_ledger(settings)
    backlog = ledger.jobs.backlog()
    yield Finding("ok", f"{sum(count for count, _ in backlog.values())} jobs are waiting")
    if failed := ledger.history.count(State.FAILED):
        advice = "See `pillion status --failed`, then run `pillion retry --failed`."
        yield Finding("warning", f"{failed} studies failed. {advice}")
    for task in backlog.keys() - {ANALYZE, LEARN, *map(delivery_task, settings.all_destinations)}:
        name = task.partition(".")[2] or "pacs"
        advice = f"Set it up, or give them up with `pillion abandon {name}`."
        yield Finding("problem", f"results wait for {name}, which is no destination. {advice}")


def _console(settings: Settings) -> Iterator[Finding]:
    scheme = "https" if settings.http_tls else "http"
    address = settings.console_url or f"{scheme}://localhost:{settings.http_port}"
    people = [one for one in open_ledger(settings).accounts.all() if not one.disabled]
    yield Finding("ok", f"is at {address}, for {len(people)} accounts")
    if settings.oidc:
        settings.oidc.client_secret()
    elif not people:
        advice = "Run `pillion user add NAME --role administrator`."
        yield Finding("warning", f"nobody can sign in. {advice}")
    elif all(one.role is not UserRole.RADIOLOGIST for one in people):
        yield Finding("warning", "nobody can review. Add an account with the role radiologist.")
    if address.startswith("http:") and not settings.http_host.is_loopback:
        if settings.console_url:
            advice = "Set http_tls, or put it behind a proxy with an https:// console_url."
            yield Finding("warning", f"passwords cross the network unencrypted. {advice}")
        else:
            yield Finding("warning", "it answers other machines only once console_url is set.")


def _broker(settings: Settings) -> Iterator[Finding]:
    with closing(open_queue(settings)) as queue:
        queue.connect()
    yield Finding("ok", "its queues are declared" if settings.broker else "none is needed")


def _worker(settings: Settings) -> Iterator[Finding]:
    remote = settings.worker_address
    if not remote and settings.broker and not find_spec("torch"):
        yield Finding("warning", "none can run here. Run the doctor beside an analyzer too.")
        return
    with (
        nullcontext(remote) if remote else run_worker(None, settings, brief=True) as address,
        open_channel(address, settings) as channel,
    ):
        deadline = time.monotonic() + (2 if remote else WORKER_START_SECONDS)
        while not is_serving(channel):
            if time.monotonic() > deadline:
                raise SafeError(f"no answer from {remote}" if remote else "it does not start")
            time.sleep(0.1)
        yield Finding("ok", f"answers at {remote}" if remote else "starts")
        if not is_serving(channel, "encoder", 30):
            advice = "Run `pillion models fetch` on its machine."
            yield Finding(
                "problem", f"it has no encoder, so chest, skin and histology would fail. {advice}"
            )


def _destination(destination: Destination, settings: Settings) -> Iterator[Finding]:
    way = transport(destination, settings)
    if not isinstance(way, CStore):
        status, _ = way.request("GET", "/studies?StudyInstanceUID=2.25.0", None, {})
        if status in (200, 204):
            yield Finding("ok", "answers; STOW-RS cannot be asked which classes it takes")
        elif status == 401:
            yield Finding(
                "problem", "HTTP 401. Check authorization_file or authorization_variable."
            )
        else:
            advice = "It may only store; otherwise check that `url` is its DICOMweb root."
            yield Finding("warning", f"HTTP {status} to a search. {advice}")
        return
    association = way.associate(RESULT_CLASSES)
    accepted = {context.abstract_syntax for context in association.accepted_contexts}
    association.release()
    yield Finding("ok", "answers C-ECHO") if way.echo() else Finding("warning", "refuses C-ECHO")
    if taken := [one.name for one in RESULT_CLASSES if one in accepted]:
        yield Finding("ok", f"accepts {', '.join(taken)}")
    for one in (one for one in RESULT_CLASSES if one not in accepted):
        advice = f"Enable {one} there; until then it gets only the other objects."
        yield Finding("warning" if taken else "problem", f"refuses {one.name}. {advice}")

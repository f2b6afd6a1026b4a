"""`pillion serve`: builds the chosen roles and runs them until a signal."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Set
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import product

import structlog
from prometheus_client import REGISTRY
from starlette.types import ASGIApp

from pillion import metrics
from pillion.analyzer.learning import Learner
from pillion.analyzer.pipeline import Pipeline
from pillion.analyzer.role import MAX_ATTEMPTS, Analyzer
from pillion.analyzer.routing import ROUTERS
from pillion.analyzer.worker_client import WorkerClient
from pillion.config import ConfigError, Settings
from pillion.dicom.provenance import KINDS
from pillion.endpoints import Checks, serve_http
from pillion.listener.role import Listener
from pillion.reports.result import Outcome
from pillion.reports.rules.bases import RuleBase
from pillion.reports.rules.files import read_rule_bases
from pillion.reports.wording import site_wording
from pillion.roles import Role
from pillion.sender.role import Sender, transport
from pillion.site_models import promoted
from pillion.state.gauges import Gauges, LedgerGauge
from pillion.state.ledger import Ledger
from pillion.state.opening import open_ledger, open_queue, open_store
from pillion.state.outages import OutageError
from pillion.state.queue import Queue
from pillion.state.retention import Retention
from pillion.state.runner import OUTAGE_SECONDS, Limit, Runner, announce
from pillion.state.states import ANALYZE, LEARN, Delivery, delivery_task
from pillion.state.store import Store
from pillion.tls import client_context
from pillion.version import VERSION
from pillion.worker_process import run_worker

SHARED_WORKER_ADDRESS = "127.0.0.1:50051"
WORKER_PATIENCE_SECONDS = 5
STOP_CHECK_SECONDS = 0.1

Loop = Callable[[threading.Event], None]

log = structlog.get_logger()


def serve(settings: Settings, chosen: Set[Role]) -> None:
    """Run the chosen roles, or all of them."""
    roles = _check_roles(settings, chosen)
    client_context(settings)  # a bad certificate stops the start, and not a delivery
    os.umask(0o077)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    with ExitStack() as resources:
        with _needs(f"HTTP port {settings.http_port} (--http-port)"):
            endpoints = resources.enter_context(serve_http(settings))
        alive, ready = endpoints.alive, endpoints.ready
        worker = _worker(settings, roles, resources)
        if roles & {Role.WORKER, Role.ANALYZER}:
            ready["worker"] = worker.is_ready
        loops: dict[str, Loop] = {}
        if roles != {Role.WORKER}:
            queue = resources.enter_context(closing(open_queue(settings)))
            if ledger := _wait_for_ledger(settings, stop):
                store = open_store(settings)
                if roles - {Role.WORKER, Role.CONSOLE}:
                    loops = _loops(settings, roles, ledger, store, queue, worker)
                else:  # a console that has lost the ledger leaves its requests to the others
                    ready["ledger"] = ledger.database.is_ready
                    REGISTRY.register(LedgerGauge(ledger.database.is_ready))
                if Role.CONSOLE in roles:
                    endpoints.console = _console(settings, ledger, store, ready)
            if roles & {Role.ANALYZER, Role.SENDER}:  # images are safe without the broker
                ready["broker"] = queue.is_ready

        threads = [threading.Thread(target=run, args=[stop], name=n) for n, run in loops.items()]
        try:
            for thread in threads:
                thread.start()
                alive[thread.name] = partial(_is_well, thread, stop)
            ready |= {**alive, "stopping": lambda: not stop.is_set()}
            del ready["starting"]
            log.info("started", version=VERSION, roles=sorted(roles), http_port=settings.http_port)
            while not stop.is_set():  # a signal that another thread takes would not end a wait
                time.sleep(STOP_CHECK_SECONDS)
            log.info("stopping after the work in hand")
        finally:
            stop.set()
            for thread in threads:
                thread.join()


def _is_well(thread: threading.Thread, stop: threading.Event) -> bool:
    """A process that drains must not be killed for the roles that have finished."""
    return thread.is_alive() or stop.is_set()


def _check_roles(settings: Settings, chosen: Set[Role]) -> set[Role]:
    queued = chosen - {Role.WORKER, Role.CONSOLE}
    if queued and chosen | {Role.CONSOLE} != set(Role) and not settings.broker:
        raise ConfigError("separate roles talk through RabbitMQ: give --broker AMQP_URL")
    if Role.SENDER in chosen and not settings.all_destinations:
        raise ConfigError("the sender needs --pacs AET@HOST:PORT, or `destinations`")
    if chosen:
        return set(chosen)
    roles = set(Role)
    if settings.worker_address:
        roles.remove(Role.WORKER)
    if not settings.all_destinations:
        roles.remove(Role.SENDER)
        log.warning("no --pacs given; results are kept, and sent once there is one")
    return roles


def _worker(settings: Settings, roles: Set[Role], resources: ExitStack) -> WorkerClient:
    address = settings.worker_address or SHARED_WORKER_ADDRESS
    if Role.WORKER in roles:
        private = Role.ANALYZER in roles and not settings.worker_address
        address = resources.enter_context(run_worker(None if private else address, settings))
    client = WorkerClient(address, settings, patience=WORKER_PATIENCE_SECONDS)
    return resources.enter_context(closing(client))


def _wait_for_ledger(settings: Settings, stop: threading.Event) -> Ledger | None:
    REGISTRY.register(unreached := LedgerGauge(lambda: False))  # or no alert would see this wait
    try:
        while not stop.is_set():
            try:
                return open_ledger(settings)
            except OutageError as outage:
                log.error("waiting for the ledger", cause=str(outage))
                stop.wait(OUTAGE_SECONDS)
        return None
    finally:
        REGISTRY.unregister(unreached)


def _rule_bases(settings: Settings) -> dict[str, RuleBase]:
    bases = read_rule_bases(settings.rule_base_dir)
    for warning in (one for base in bases.values() for one in base.warnings):
        log.warning("rule base", warning=warning)
    return bases


def _console(settings: Settings, ledger: Ledger, store: Store, ready: Checks) -> ASGIApp:
    from pillion.console.app import console  # the other roles start sooner without FastAPI
    from pillion.console.site import Site

    def health() -> dict[str, bool]:
        return {name: check() for name, check in dict(ready).items() if name != "stopping"}

    return console(
        Site(settings, ledger, store, site_wording(settings), health, _rule_bases(settings))
    )


def _loops(
    settings: Settings,
    roles: Set[Role],
    ledger: Ledger,
    store: Store,
    queue: Queue,
    worker: WorkerClient,
) -> dict[str, Loop]:
    destinations = settings.all_destinations
    tasks = [ANALYZE, LEARN, *map(delivery_task, destinations or settings.usual_destinations)]
    for task in tasks:
        metrics.RETRIES.labels(task)
    REGISTRY.register(Gauges(ledger, store, queue, tasks))
    loops: dict[str, Loop] = {"announcer": partial(announce, ledger.jobs, queue)}
    if Role.LISTENER in roles:
        with _needs(f"DICOM port {settings.port} on {settings.host} (--port, --host)"):
            loops[Role.LISTENER] = Listener(settings, ledger, store).run
        log.info("listening", address=f"{settings.ae_title}@{settings.host}:{settings.port}")
        if settings.retention_days != "forever":
            loops["retention"] = Retention(
                ledger.images, store, settings.retention_days * 86_400
            ).run
    if Role.ANALYZER in roles:
        for labels in product(("none", *ROUTERS), Outcome):  # from zero: an alert sees the first
            metrics.OUTCOMES.labels(*labels)
        pipeline = Pipeline(
            worker, site_wording(settings), promoted(ledger, store), _rule_bases(settings)
        )
        analyzer = Analyzer(ledger, store, queue, pipeline, settings)
        limit = Limit(MAX_ATTEMPTS, analyzer.give_up)
        loops[Role.ANALYZER] = Runner(
            Role.ANALYZER, ANALYZE, analyzer, ledger.jobs, queue, limit
        ).run
        learner = Learner(ledger, store, settings)  # even with learning off, to end old jobs
        limit = Limit(MAX_ATTEMPTS, learner.give_up)
        loops["learner"] = Runner(Role.ANALYZER, LEARN, learner, ledger.jobs, queue, limit).run
    for name, destination in destinations.items() if Role.SENDER in roles else ():
        for kind, status in product(
            KINDS, (Delivery.PENDING, Delivery.DELIVERED, Delivery.REFUSED)
        ):
            metrics.DELIVERIES.labels(name, kind, status)
        sender = Sender(ledger, store, name, transport(destination, settings))
        runner = Runner(Role.SENDER, delivery_task(name), sender, ledger.jobs, queue)
        loops[f"{Role.SENDER} to {name}"] = runner.run
    return loops


@contextmanager
def _needs(resource: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(f"cannot use {resource}: {error.strerror}") from None

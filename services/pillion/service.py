"""`pillion serve`: builds the chosen roles and runs them until a signal."""

import signal
import threading
from collections.abc import Callable, Iterator, Set
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import structlog

from pillion import metrics
from pillion.analyzer.pipeline import Pipeline
from pillion.analyzer.role import MAX_ATTEMPTS, Analyzer
from pillion.analyzer.routing import ROUTERS
from pillion.analyzer.worker_client import WorkerClient
from pillion.config import ConfigError, Settings
from pillion.endpoints import start_endpoints
from pillion.listener.role import Listener
from pillion.reports.wording import site_wording
from pillion.roles import Role
from pillion.sender.role import Sender
from pillion.state.jobs import Runner, announce
from pillion.state.ledger import Ledger
from pillion.state.queue import LocalQueue, Queue
from pillion.state.rabbitmq import RabbitQueue
from pillion.state.states import Task
from pillion.state.store import Store
from pillion.version import VERSION
from pillion.worker_process import run_worker

SHARED_WORKER_ADDRESS = "127.0.0.1:50051"
WORKER_PATIENCE_SECONDS = 5

Loop = Callable[[threading.Event], None]

log = structlog.get_logger()


def serve(settings: Settings, chosen: Set[Role]) -> None:
    """Run the chosen roles, or all of them."""
    roles = _check_roles(settings, chosen)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    with ExitStack() as resources:
        ready: dict[str, Callable[[], bool]] = {"stopping": lambda: not stop.is_set()}
        worker = _worker(settings, roles, resources)
        if roles & {Role.WORKER, Role.ANALYZER}:
            ready["worker"] = worker.is_ready
        loops: dict[str, Loop] = {}
        if roles != {Role.WORKER}:
            broker = settings.broker
            queue: Queue = RabbitQueue(broker.get_secret_value()) if broker else LocalQueue()
            resources.callback(queue.close)
            loops = _loops(settings, roles, queue, worker)
            if roles != {Role.LISTENER}:  # images are safe without the broker
                ready["broker"] = queue.is_ready

        threads = [threading.Thread(target=run, args=[stop], name=n) for n, run in loops.items()]
        alive = {thread.name: thread.is_alive for thread in threads}
        try:
            for thread in threads:
                thread.start()
            with _needs(f"HTTP port {settings.http_port} (--http-port)"):
                start_endpoints(str(settings.http_host), settings.http_port, alive, ready | alive)
            log.info("started", version=VERSION, roles=sorted(roles), http_port=settings.http_port)
            stop.wait()
            log.info("stopping after the work in hand")
        finally:
            stop.set()
            for thread in threads:
                thread.join()


def _check_roles(settings: Settings, chosen: Set[Role]) -> set[Role]:
    if chosen - {Role.WORKER} and chosen != set(Role) and not settings.broker:
        raise ConfigError("separate roles talk through RabbitMQ: give --broker AMQP_URL")
    if Role.SENDER in chosen and not settings.pacs:
        raise ConfigError("the sender needs --pacs AET@HOST:PORT")
    if chosen:
        return set(chosen)
    roles = set(Role)
    if settings.worker_address:
        roles.remove(Role.WORKER)
    if not settings.pacs:
        roles.remove(Role.SENDER)
        log.warning("no --pacs given; results are kept, and sent once there is one")
    return roles


def _worker(settings: Settings, roles: Set[Role], resources: ExitStack) -> WorkerClient:
    address = settings.worker_address or SHARED_WORKER_ADDRESS
    if Role.WORKER in roles:
        private = Role.ANALYZER in roles and not settings.worker_address
        address = resources.enter_context(run_worker(None if private else address, settings))
    client = WorkerClient(
        address, deadline=settings.analysis_seconds, patience=WORKER_PATIENCE_SECONDS
    )
    return resources.enter_context(closing(client))


def _loops(
    settings: Settings, roles: Set[Role], queue: Queue, worker: WorkerClient
) -> dict[str, Loop]:
    with _needs(f"the folder {settings.data_dir} (--data-dir)"):
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        ledger = Ledger(settings.data_dir / "ledger.sqlite")
        store = Store(settings.data_dir / "store")
    for task in Task:
        metrics.QUEUE_JOBS.labels(task).set_function(partial(ledger.unfinished, task))
        metrics.QUEUE_AGE.labels(task).set_function(partial(ledger.oldest_age, task))

    loops: dict[str, Loop] = {"announcer": partial(announce, ledger, queue)}
    if Role.LISTENER in roles:
        with _needs(f"DICOM port {settings.port} on {settings.host} (--port, --host)"):
            loops[Role.LISTENER] = Listener(settings, ledger, store).run
        log.info("listening", address=f"{settings.ae_title}@{settings.host}:{settings.port}")
    if Role.ANALYZER in roles:
        for analysis in ("none", *ROUTERS):
            metrics.OUTCOMES.labels(analysis, "failed")  # from zero, so an alert sees the first
        analyzer = Analyzer(ledger, store, Pipeline(worker, site_wording(settings)), settings)
        runner = Runner(Role.ANALYZER, Task.ANALYZE, analyzer, ledger, queue, MAX_ATTEMPTS)
        loops[Role.ANALYZER] = runner.run
    if Role.SENDER in roles and settings.pacs:
        sender = Sender(ledger, store, settings.ae_title, settings.pacs)
        loops[Role.SENDER] = Runner(Role.SENDER, Task.DELIVER, sender, ledger, queue).run
    return loops


@contextmanager
def _needs(resource: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(f"cannot use {resource}: {error.strerror}") from None

import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from pillion.analyzer.worker_client import WorkerClient
from pillion.config import Settings
from pillion.demo.pacs import StandInPacs, free_port
from pillion.state.images import Arrival
from pillion.state.ledger import Ledger
from pillion.worker_process import run_worker
from tests.support.processes import Service
from tests.support.servers import Orthanc, PostgreSQL, RabbitMQ, SeaweedFS
from tests.support.studies import head, pipeline_on, routed

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def worker_address():
    with run_worker(None, Settings(), brief=True) as address:
        yield address


@pytest.fixture(scope="session")
def worker(worker_address):
    with closing(WorkerClient(worker_address, Settings(), patience=120)) as client:
        yield client


@pytest.fixture(scope="session")
def analyze(worker):
    """Datasets through the real pipeline and the real worker."""

    def run(datasets, **chosen):
        return pipeline_on(worker, **chosen).analyze(routed(datasets, **chosen), "test")

    return run


@pytest.fixture(scope="session")
def head_output(analyze):
    return analyze(head().series())


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as running:

        def start(*flags, **settings):
            service = Service(tmp_path, *flags, **settings)
            running.callback(service.kill)
            return service

        yield start


@pytest.fixture
def start(serve, pacs, worker, worker_address):
    """A ready service with the tests' shared worker, which saves starting one each time."""

    def start_(*flags, **settings):
        settings = {"pacs": pacs.address, "worker_address": worker_address} | settings
        return serve(*flags, **settings).wait_ready()

    return start_


@pytest.fixture
def pacs():
    with closing(StandInPacs(free_port())) as stand_in:
        yield stand_in


@pytest.fixture
def orthanc(tmp_path):
    server = Orthanc(tmp_path)
    yield server
    server.kill()


@pytest.fixture
def rabbitmq(tmp_path):
    with closing(RabbitMQ(tmp_path)) as server:
        yield server


@pytest.fixture(scope="session")
def postgresql(tmp_path_factory):
    server = PostgreSQL(tmp_path_factory.mktemp("postgresql"))
    yield server
    server.kill()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    server = SeaweedFS(tmp_path_factory.mktemp("s3"))
    os.environ.update(server.credentials)
    yield server
    server.kill()


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def place(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "ledger"
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def ledger(place, clock):
    """With one image of the study "a"."""
    ledger = Ledger(place, clock)
    ledger.images.add(Arrival("a", "1.2", "1.2.1", "key"), wait=10)
    yield ledger
    ledger.database.close()

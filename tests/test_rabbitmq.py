import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from pika.exceptions import ChannelClosedByBroker

from pillion.analyzer.role import Analyzer
from pillion.config import Settings
from pillion.demo.pacs import free_port, push
from pillion.state.images import Arrival
from pillion.state.ledger import Ledger
from pillion.state.queue import QueueError
from pillion.state.rabbitmq import DEAD_LETTERS, RabbitQueue
from pillion.state.runner import Limit, Runner
from pillion.state.states import ANALYZE
from tests.support.processes import wait_until
from tests.support.studies import by_modality, head

pytestmark = pytest.mark.slow


@contextmanager
def consuming(queue, handle):
    stop = threading.Event()
    thread = threading.Thread(target=queue.consume, args=(ANALYZE, handle, stop))
    thread.start()
    yield
    stop.set()
    thread.join()


def depth(rabbitmq, name):
    with rabbitmq.connect() as connection:
        return connection.channel().queue_declare(name, passive=True).method.message_count


def test_a_long_job_keeps_its_connection_and_takes_one_message_at_a_time(rabbitmq):
    handled = []

    def handle(study):
        handled.append((study, depth(rabbitmq, "pillion.analyze")))
        if study == "long":
            time.sleep(5)  # several missed heartbeats, if the work ran on the connection's thread

    with closing(RabbitQueue(Settings(broker=f"{rabbitmq.url}?heartbeat=1"))) as queue:
        for study in ("long", "next", "last"):
            queue.publish(ANALYZE, study)
        with consuming(queue, handle):
            wait_until(lambda: len(handled) >= 3, "three jobs")
    assert [study for study, _ in handled] == ["long", "next", "last"]
    assert handled[1][1] == 1


def test_a_failing_job_comes_back_through_the_broker_and_then_is_a_dead_letter(rabbitmq, tmp_path):
    ledger, attempts = Ledger(tmp_path / "ledger"), []
    ledger.images.add(Arrival("poison", "1.2", "1.2.1", "key"), wait=0)

    def work(job):
        attempts.append(job.attempt)
        raise MemoryError

    with closing(RabbitQueue(Settings(broker=rabbitmq.url))) as queue:
        queue.publish(ANALYZE, "poison")
        queue.publish(ANALYZE, "not a study id")
        queue.publish("deliver", "declared")
        limit = Limit(3, Analyzer(ledger, None, queue, None, Settings()).give_up)
        with consuming(queue, Runner("analyzer", ANALYZE, work, ledger.jobs, queue, limit).handle):
            wait_until(lambda: depth(rabbitmq, DEAD_LETTERS) == 2, "two dead letters")
        assert (attempts, ledger.history.state("poison")) == ([1, 2, 3], "failed")

        with rabbitmq.connect() as connection:
            channel = connection.channel()
            channel.queue_delete("pillion.deliver")
            with pytest.raises(Exception, match=r"x-queue-type.*quorum"):
                channel.queue_declare(
                    DEAD_LETTERS, durable=True, arguments={"x-queue-type": "classic"}
                )
        with pytest.raises(QueueError, match="did not accept"):
            queue.publish("deliver", "unroutable")


def is_consumed(rabbitmq, task):
    with suppress(ChannelClosedByBroker), rabbitmq.connect() as connection:
        declared = connection.channel().queue_declare(f"pillion.{task}", passive=True)
        return declared.method.consumer_count
    return False


def test_a_study_received_while_the_broker_is_down_is_finished(
    rabbitmq, serve, pacs, worker, worker_address
):
    service = serve("--broker", rabbitmq.url, "--pacs", pacs.address, worker_address=worker_address)
    service.wait_ready()
    tasks = ("analyze", "learn", "deliver")
    # RabbitMQ 3.10, killed while it makes a quorum queue, comes back with that queue unusable.
    wait_until(lambda: all(is_consumed(rabbitmq, task) for task in tasks), "every queue")
    rabbitmq.kill()
    assert {reply.Status for reply in push(head().series(), service.port)} == {0}
    service.wait_for("cannot queue work; it waits in the ledger")
    rabbitmq.start()
    service.wait_for("delivery", 4)
    assert len(by_modality(pacs.received)) == 4
    assert "guest" not in service.log.read_text()


def test_a_long_outage_leaves_no_sockets_behind(caplog):
    caplog.set_level("CRITICAL", "pika")  # as in the service; a kept record would hold its sockets
    queue = RabbitQueue(Settings(broker=f"amqp://guest:guest@127.0.0.1:{free_port()}/"))
    before = len([*Path("/proc/self/fd").iterdir()])
    for _ in range(12):
        with pytest.raises(QueueError):
            queue.connect()
    assert len([*Path("/proc/self/fd").iterdir()]) - before < 10

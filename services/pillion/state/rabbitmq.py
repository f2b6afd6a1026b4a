"""The queue on RabbitMQ: quorum queues, confirms, delayed retries and a dead-letter queue."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from queue import Empty, SimpleQueue
from typing import Any

import pika
import structlog
from pika.adapters.thread_safe_connection import Channel
from pika.exceptions import AMQPError

from pillion.state.queue import RETRY_SECONDS, QueueError
from pillion.state.states import Task

DEAD_LETTERS = "pillion.dead"
DELIVERY_LIMIT = 20
CONFIRM_SECONDS = 10.0
RECONNECT_SECONDS = 1.0

log = structlog.get_logger()


def queue_name(task: Task, delay: int = 0) -> str:
    # Messages expire only at the head of a queue, so each delay has its own.
    return f"pillion.{task}.retry-{delay}s" if delay else f"pillion.{task}"


def _topology() -> dict[str, dict[str, Any]]:
    def dead_letter_to(queue: str) -> dict[str, Any]:
        return {
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": queue,
            "x-dead-letter-strategy": "at-least-once",
            "x-overflow": "reject-publish",  # without it, the strategy above is ignored
        }

    queues: dict[str, dict[str, Any]] = {DEAD_LETTERS: {}}
    for task in Task:
        work = queue_name(task)
        queues[work] = dead_letter_to(DEAD_LETTERS) | {"x-delivery-limit": DELIVERY_LIMIT}
        for delay in RETRY_SECONDS:
            queues[queue_name(task, delay)] = dead_letter_to(work) | {"x-message-ttl": delay * 1000}
    return {name: {"x-queue-type": "quorum", **arguments} for name, arguments in queues.items()}


class _Link:
    """One connection, whose own thread keeps the heartbeat going while a job runs."""

    def __init__(self, parameters: pika.URLParameters) -> None:
        self.connection = pika.Connection(parameters)
        self._replies: SimpleQueue[object] = SimpleQueue()
        try:
            self.channel: Channel = self.connection.channel()
            for name, arguments in _topology().items():
                self.channel.queue_declare(name, durable=True, arguments=arguments)
            self.channel.confirm_delivery(lambda frame: self._replies.put(frame.method))
            # An unroutable message is returned first, and then confirmed all the same.
            self.channel.add_on_return_callback(lambda _, method, *__: self._replies.put(method))
        except BaseException:
            self.close()
            raise

    def publish(self, queue: str, study: str, kind: Task) -> None:
        properties = pika.BasicProperties(
            delivery_mode=pika.DeliveryMode.Persistent, type=kind.value
        )
        self.channel.basic_publish("", queue, study, properties, mandatory=True)
        if not isinstance(self._replies.get(timeout=CONFIRM_SECONDS), pika.spec.Basic.Ack):
            raise QueueError(f"RabbitMQ did not accept a message for {queue}")

    def close(self) -> None:
        self.connection.abort(timeout=2)


@contextmanager
def _broker_errors() -> Iterator[None]:
    try:
        yield
    except (AMQPError, OSError, Empty, RuntimeError) as error:
        raise QueueError(f"RabbitMQ is not usable: {error!r}") from None


class RabbitQueue:
    def __init__(self, url: str) -> None:
        self._parameters = pika.URLParameters(url)
        self._parameters.blocked_connection_timeout = CONFIRM_SECONDS
        self._publishing = threading.Lock()
        self._link: _Link | None = None

    def publish(self, task: Task, study: str, delay: int = 0) -> None:
        with self._publisher() as link:
            link.publish(queue_name(task, delay), study, task)

    def bury(self, task: Task, study: str) -> None:
        with self._publisher() as link:
            link.publish(DEAD_LETTERS, study, task)

    def is_empty(self, task: Task) -> bool:
        with self._publisher() as link:
            declared = link.channel.queue_declare(queue_name(task), passive=True)
            return not declared.method.message_count

    def is_ready(self) -> bool:
        link = self._link
        return link is not None and link.connection.is_open

    def consume(self, task: Task, handle: Callable[[str], None], stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with _broker_errors(), closing(_Link(self._parameters)) as link:
                    _consume(link.channel, task, handle, stop)
            except QueueError as error:
                log.warning("cannot consume", queue=task, cause=str(error))
                stop.wait(RECONNECT_SECONDS)

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    @contextmanager
    def _publisher(self) -> Iterator[_Link]:
        with self._publishing:
            try:
                with _broker_errors():
                    if self._link is None or not self._link.channel.is_open:
                        self.close()
                        self._link = _Link(self._parameters)
                    yield self._link
            except QueueError:
                self.close()  # a late confirm would be taken for the next message's
                raise


def _consume(
    channel: Channel, task: Task, handle: Callable[[str], None], stop: threading.Event
) -> None:
    inbox: SimpleQueue[tuple[int, bytes]] = SimpleQueue()
    cancelled = threading.Event()
    channel.add_on_cancel_callback(lambda _: cancelled.set())
    channel.basic_qos(prefetch_count=1)
    channel.basic_consume(
        queue_name(task), lambda _, method, __, body: inbox.put((method.delivery_tag, body))
    )
    while channel.is_open and not stop.is_set() and not cancelled.is_set():
        try:
            tag, body = inbox.get(timeout=0.1)
        except Empty:
            continue
        if body.isalnum():
            handle(body.decode())
            channel.basic_ack(tag)
        else:
            channel.basic_reject(tag, requeue=False)

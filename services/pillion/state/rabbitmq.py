"""The queue on RabbitMQ: quorum queues, confirms, delayed retries and a dead-letter queue."""

import gc
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import cycle
from queue import Empty, SimpleQueue
from typing import Any

import pika
import structlog
from pika.adapters.thread_safe_connection import Channel
from pika.exceptions import AMQPError

from pillion.config import Settings
from pillion.state.queue import RETRY_SECONDS, QueueError
from pillion.state.states import ANALYZE
from pillion.tls import client_context

DEAD_LETTERS = "pillion.dead"
DELIVERY_LIMIT = 20
CONFIRM_SECONDS = 10.0
RECONNECT_SECONDS = 1.0

log = structlog.get_logger()


def queue_name(task: str, delay: int = 0) -> str:
    # Messages expire only at the head of a queue, so each delay has its own.
    return f"pillion.{task}.retry-{delay}s" if delay else f"pillion.{task}"


def _topology(task: str) -> dict[str, dict[str, Any]]:
    def dead_letter_to(queue: str) -> dict[str, Any]:
        return {
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": queue,
            "x-dead-letter-strategy": "at-least-once",
            "x-overflow": "reject-publish",  # without it, the strategy above is ignored
        }

    work = queue_name(task)
    queues = {
        DEAD_LETTERS: {},
        work: dead_letter_to(DEAD_LETTERS) | {"x-delivery-limit": DELIVERY_LIMIT},
    }
    for delay in RETRY_SECONDS:
        queues[queue_name(task, delay)] = dead_letter_to(work) | {"x-message-ttl": delay * 1000}
    return {name: {"x-queue-type": "quorum", **arguments} for name, arguments in queues.items()}


def _parameters(url: str, settings: Settings) -> pika.URLParameters:
    parameters = pika.URLParameters(url)
    parameters.blocked_connection_timeout = CONFIRM_SECONDS
    if parameters.ssl_options:
        parameters.ssl_options = pika.SSLOptions(client_context(settings), parameters.host)
    return parameters


class _Link:
    """One connection, whose own thread keeps the heartbeat going while a job runs."""

    def __init__(self, parameters: pika.URLParameters) -> None:
        try:
            self.connection = pika.Connection(parameters)
        except Exception:
            # pika leaves each failed attempt's sockets to the collector, which seldom runs here.
            # Over a long outage they would pass the 1,024 that the listener's select() can watch.
            gc.collect()
            raise
        self._replies: SimpleQueue[object] = SimpleQueue()
        self._declared: set[str] = set()
        try:
            self.channel: Channel = self.connection.channel()
            self.channel.confirm_delivery(lambda frame: self._replies.put(frame.method))
            # An unroutable message is returned first, and then confirmed all the same.
            self.channel.add_on_return_callback(lambda _, method, *__: self._replies.put(method))
        except BaseException:
            self.close()
            raise

    def declare(self, task: str) -> None:
        if task not in self._declared:
            for name, arguments in _topology(task).items():
                self.channel.queue_declare(name, durable=True, arguments=arguments)
            self._declared.add(task)

    def depth(self, queue: str) -> int:
        return int(self.channel.queue_declare(queue, passive=True).method.message_count or 0)

    def publish(self, queue: str, study: str, task: str) -> None:
        properties = pika.BasicProperties(delivery_mode=pika.DeliveryMode.Persistent, type=task)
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
    def __init__(self, settings: Settings) -> None:
        assert settings.broker
        urls = re.split(r",(?=amqps?://)", settings.broker.get_secret_value())
        self._nodes = cycle([_parameters(url, settings) for url in urls])  # each try takes the next
        self._publishing = threading.Lock()
        self._link: _Link | None = None
        self._dead_letters = 0

    def connect(self) -> None:
        with self._publisher(ANALYZE) as link:
            self._dead_letters = link.depth(DEAD_LETTERS)

    def dead_letters(self) -> int:
        return self._dead_letters

    def publish(self, task: str, study: str, delay: int = 0) -> None:
        with self._publisher(task) as link:
            link.publish(queue_name(task, delay), study, task)

    def bury(self, task: str, study: str) -> None:
        with self._publisher(task) as link:
            link.publish(DEAD_LETTERS, study, task)

    def is_empty(self, task: str) -> bool:
        with self._publisher(task) as link:
            return not link.depth(queue_name(task))

    def is_ready(self) -> bool:
        link = self._link
        return link is not None and link.connection.is_open

    def consume(self, task: str, handle: Callable[[str], None], stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with _broker_errors(), closing(_Link(next(self._nodes))) as link:
                    link.declare(task)
                    _consume(link.channel, task, handle, stop)
            except QueueError as error:
                log.warning("cannot consume", queue=task, cause=str(error))
                stop.wait(RECONNECT_SECONDS)

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    @contextmanager
    def _publisher(self, task: str) -> Iterator[_Link]:
        with self._publishing:
            try:
                with _broker_errors():
                    if self._link is None or not self._link.channel.is_open:
                        self.close()
                        self._link = _Link(next(self._nodes))
                    self._link.declare(task)
                    yield self._link
            except QueueError:
                self.close()  # a late confirm would be taken for the next message's
                raise


def _consume(
    channel: Channel, task: str, handle: Callable[[str], None], stop: threading.Event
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
        if body.isalnum() and len(body) <= 64:
            handle(body.decode())
            channel.basic_ack(tag)
        else:
            channel.basic_reject(tag, requeue=False)

"""The ledger, store and queue that the settings ask for. Drivers load only where they are used."""

from collections.abc import Iterator
from contextlib import contextmanager

from pillion.config import ConfigError, Settings
from pillion.state.ledger import Ledger
from pillion.state.queue import LocalQueue, Queue
from pillion.state.store import FolderStore, Store

LEDGER_FILE = "ledger.sqlite"


def open_ledger(settings: Settings) -> Ledger:
    if settings.database:
        return Ledger(settings.database.get_secret_value())
    with _data_dir(settings):
        return Ledger(settings.data_dir / LEDGER_FILE)


def open_store(settings: Settings) -> Store:
    if settings.store:
        from pillion.state.s3 import BucketStore

        return BucketStore(settings)
    with _data_dir(settings):
        return FolderStore(settings.data_dir / "store")


def open_queue(settings: Settings) -> Queue:
    if not settings.broker:
        return LocalQueue()
    from pillion.state.rabbitmq import RabbitQueue

    return RabbitQueue(settings)


@contextmanager
def _data_dir(settings: Settings) -> Iterator[None]:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        folder = f"the folder {settings.data_dir} (--data-dir)"
        raise ConfigError(f"cannot use {folder}: {error.strerror}") from None

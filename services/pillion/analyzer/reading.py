"""A study's objects from the store, each fetched once where memory allows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import SEEK_END
from itertools import islice

from pillion.analyzer.routing.offers import may_be_analyzed
from pillion.config import Settings
from pillion.dicom.instances import Instance, open_instance, read_instance
from pillion.state.store import Store

KEPT_BYTES = 2**28
SMALL_OBJECT, LARGE_OBJECT = 2**21, 2**26
AT_ONCE = 8  # small objects: a bucket's delay would otherwise add up


def read_study(lots: Sequence[Sequence[str]], store: Store, settings: Settings) -> list[Instance]:
    """Of a series that no rule could want, one image stands for all."""
    instances, room = [], KEPT_BYTES

    def fetch(key: str) -> bytes | None:
        with store.open(key) as file:
            size, _ = file.seek(0, SEEK_END), file.seek(0)
            return file.read() if size <= LARGE_OBJECT else None

    def add(key: str, data: bytes | None) -> Instance:
        nonlocal room
        if data is None:
            instance = open_instance(partial(store.open, key))
        else:
            instance, room = read_instance(lambda: data), room - len(data)
        instances.append(
            instance if room > 0 else Instance(instance.header, partial(store.open, key))
        )
        return instance

    with ThreadPoolExecutor(AT_ONCE) as fetchers:
        for first, *others in lots:
            data, rest = fetch(first), iter(others)
            if may_be_analyzed(add(first, data), settings):
                together = bool(settings.store and data and len(data) < SMALL_OBJECT)
                while keys := list(islice(rest, 4 * AT_ONCE if together else 1)):
                    fetched = fetchers.map(fetch, keys) if together else map(fetch, keys)
                    for pair in zip(keys, fetched, strict=True):
                        add(*pair)
    return instances

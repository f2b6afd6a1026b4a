"""A study's objects from the store, each fetched once where memory allows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from pillion.analyzer.routing.offers import may_be_analyzed
from pillion.config import Settings
from pillion.dicom.instances import Instance, read_instance
from pillion.state.store import Store

KEPT_BYTES = 2**28
SMALL_OBJECT = 2**21
AT_ONCE = 8  # small objects: a bucket's delay would otherwise add up


def read_study(lots: Sequence[Sequence[str]], store: Store, settings: Settings) -> list[Instance]:
    """Of a series that no rule could want, one image stands for all."""
    instances, room = [], KEPT_BYTES

    def add(key: str, data: bytes) -> Instance:
        nonlocal room
        header, room = read_instance(lambda: data).header, room - len(data)
        instances.append(Instance(header, (lambda: data) if room > 0 else lambda: store.get(key)))
        return instances[-1]

    with ThreadPoolExecutor(AT_ONCE) as fetchers:
        for first, *others in lots:
            data, rest = store.get(first), iter(others)
            if may_be_analyzed(add(first, data), settings):
                together = bool(settings.store) and len(data) < SMALL_OBJECT
                while keys := list(islice(rest, 4 * AT_ONCE if together else 1)):
                    fetched = fetchers.map(store.get, keys) if together else map(store.get, keys)
                    for pair in zip(keys, fetched, strict=True):
                        add(*pair)
    return instances

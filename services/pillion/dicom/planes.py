"""One frame of one object, and the decoding of any list of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from pillion.dicom.attributes import frame_count, frame_item
from pillion.dicom.instances import Instance
from pillion.dicom.pixels import brightness, stored_values
from pillion.logs import SafeError

Converter = Callable[[NDArray[Any], Dataset, int], NDArray[np.float32]]


class UnusableSeriesError(SafeError):
    """The message is the reason to decline it."""


@dataclass(frozen=True, eq=False)
class Plane:
    instance: Instance
    index: int  # within the instance

    @property
    def number(self) -> int | None:
        """The Referenced Frame Number, which only multi-frame objects have."""
        header = self.instance.header
        several = "PerFrameFunctionalGroupsSequence" in header or frame_count(header) > 1
        return self.index + 1 if several else None

    @property
    def shape(self) -> tuple[int, int]:
        return self.instance.header.Rows, self.instance.header.Columns

    def item(self, sequence: str) -> Dataset:
        return frame_item(self.instance.header, self.index, sequence)


def decode_planes(
    planes: Sequence[Plane], convert: Converter = brightness
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Each plane's place in the list and its values, one at a time and in any order."""
    places: dict[Instance, dict[int, int]] = defaultdict(dict)
    for place, plane in enumerate(planes):
        places[plane.instance][plane.index] = place
    for instance, wanted in places.items():
        for index, values in enumerate(decode_instance(instance, convert)):
            if index in wanted:
                yield wanted[index], values


def decode_instance(
    instance: Instance, convert: Converter = brightness
) -> Iterator[NDArray[np.float32]]:
    dataset = instance.dataset()
    with decoding(dataset):
        frames = zip(range(frame_count(dataset)), stored_values(dataset), strict=True)
        yield from (convert(stored, dataset, index) for index, stored in frames)


@contextmanager
def decoding(header: Dataset) -> Iterator[None]:
    try:
        yield
    except (SafeError, MemoryError):
        raise
    except Exception:  # each decoder has its own errors
        syntax = header.file_meta.TransferSyntaxUID.name
        raise UnusableSeriesError(f"its pixel data ({syntax}) cannot be decoded") from None

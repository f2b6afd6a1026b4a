"""Arrays as a header and chunks, because gRPC caps a message at 4 MiB."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from pillion_protos.worker_pb2 import ArrayHeader

CHUNK_BYTES = 1 << 20
# The arrays that a segmentation may have, in the order of their fields.
ANSWERED: Final = ("labels", "parts", "heat", "uncertainty", "table")


def header(array: NDArray[Any]) -> ArrayHeader:
    return ArrayHeader(shape=array.shape, dtype=array.dtype.str)


def chunks(array: NDArray[Any]) -> Iterator[bytes]:
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for start in range(0, len(data), CHUNK_BYTES):
        yield data[start : start + CHUNK_BYTES].tobytes()


def assemble(described: Sequence[ArrayHeader], parts: Iterable[bytes]) -> list[NDArray[Any]]:
    """Raises ValueError unless the bytes fill the shapes exactly."""
    data, arrays, offset = bytearray().join(parts), [], 0
    for one in described:
        array = np.frombuffer(data, one.dtype, math.prod(one.shape), offset)
        arrays.append(array.reshape(one.shape))
        offset += array.nbytes
    if offset != len(data):
        raise ValueError("more bytes than the headers describe")
    return arrays

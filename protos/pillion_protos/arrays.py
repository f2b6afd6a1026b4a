"""Arrays as a header and chunks, because gRPC caps a message at 4 MiB."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pillion_protos.worker_pb2 import ArrayHeader

CHUNK_BYTES = 1 << 20


def header(array: NDArray[Any]) -> ArrayHeader:
    return ArrayHeader(shape=array.shape, dtype=array.dtype.str)


def chunks(array: NDArray[Any]) -> Iterator[bytes]:
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for start in range(0, len(data), CHUNK_BYTES):
        yield data[start : start + CHUNK_BYTES].tobytes()


def assemble(described: ArrayHeader, parts: Iterable[bytes]) -> NDArray[Any]:
    """Raises ValueError unless the bytes fill the shape exactly."""
    return np.frombuffer(bytearray().join(parts), described.dtype).reshape(described.shape)

"""MessagePack with numpy columns: the encoding of frames, shard manifests and calls between workers."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from geosim.scoring.arrays import Column
from geosim.streams.runtime.errors import GeosimError

FORMAT = 2
"""The version of everything stored: data folders, frames and control records."""

T = TypeVar("T")

_encoder = msgspec.msgpack.Encoder(enc_hook=lambda column: (column.dtype.str, np.ascontiguousarray(column).data))


def encode(value: object) -> bytes:
    return bytes([FORMAT]) + _encoder.encode(value)


def decode(data: bytes, kind: type[T], what: str) -> T:
    require_format(data[0], what)
    return msgspec.msgpack.decode(memoryview(data)[1:], type=kind, dec_hook=_column)


def require_format(version: int, what: str) -> None:
    if version > FORMAT:
        raise GeosimError(f"{what} has format {version}, and this geosim reads up to {FORMAT}: upgrade it.")


def narrow(column: Column) -> Column:
    """Non-negative integers in the fewest bytes that hold them."""
    return column.astype(np.min_scalar_type(column.max(initial=0)))


def _column(_: type, value: Any) -> Column:
    dtype, data = value
    return np.frombuffer(data, dtype)

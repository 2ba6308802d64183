"""Arrow arrays to and from numpy and text, through their buffers.

Arrow's own conversions import pandas where that is installed, which takes longer than most files take to load.
"""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geosim.scoring.arrays import Ints, Mask
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import Numbers

TEXT = pa.large_string()
_HEX_PAIRS = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)
_UUID_GROUPS = ((0, 8), (8, 12), (12, 16), (16, 20), (20, 32))


def text_array(texts: Collection[str]) -> pa.LargeStringArray:
    laid = Texts.of_bytes([text.encode(errors="replace") for text in texts])
    offsets = np.append(laid.start, len(laid.data))
    return pa.Array.from_buffers(TEXT, len(laid), [None, pa.py_buffer(offsets), pa.py_buffer(laid.data)])


@lru_cache(maxsize=1024)
def text_scalar(text: str) -> pa.Scalar:
    return text_array([text])[0]


def int_array(values: Ints, is_null: Mask | None = None) -> pa.Int64Array:
    validity = None if is_null is None else pa.py_buffer(np.packbits(~is_null, bitorder="little"))
    return pa.Array.from_buffers(pa.int64(), len(values), [validity, pa.py_buffer(values.astype(np.int64))])


def filled(column: pa.Array, null: str = "") -> pa.LargeStringArray:
    """As text, with a word for each null."""
    text = column.cast(TEXT)
    return text.fill_null(text_scalar(null)) if text.null_count else text


def nulled(column: pa.Array, where: pa.BooleanArray) -> pa.Array:
    return pc.if_else(where, pa.nulls(1, column.type)[0], column)


def spans(text: pa.LargeStringArray) -> Texts:
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    return Texts(np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds[:-1] - bounds[0], np.diff(bounds))


def floats(column: pa.Array) -> Numbers:
    """With NaN for a null."""
    if column.null_count:
        column = column.fill_null(text_scalar("nan").cast(column.type))
    return np.asarray(np.from_dlpack(column), np.float64)


def uuid_texts(column: pa.FixedSizeBinaryArray) -> pa.LargeStringArray:
    """Values of 16 bytes in a UUID's usual spelling."""
    rows = len(column)
    given = np.frombuffer(column.buffers()[1] or b"", np.uint8, 16 * rows, 16 * column.offset)
    digits = _HEX_PAIRS.take(given).view(np.uint8).reshape(rows, 32)
    spelled = np.full((rows, 36), ord("-"), np.uint8)
    for hyphens, (start, end) in enumerate(_UUID_GROUPS):
        spelled[:, start + hyphens : end + hyphens] = digits[:, start:end]
    text = pa.Array.from_buffers(TEXT, rows, [None, pa.py_buffer(np.arange(rows + 1) * 36), pa.py_buffer(spelled)])
    return nulled(text, column.is_null()) if column.null_count else text

"""Sorting, grouping and look-ups on columns. Everything else in the engine is built from these."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Keys: TypeAlias = NDArray[np.uint64]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Column: TypeAlias = NDArray[Any]

NO_KEYS: Keys = np.empty(0, np.uint64)


def heads(*columns: Column) -> Mask:
    """True at each row that differs from the one before it."""
    head = np.empty(len(columns[0]), np.bool_)
    head[:1] = True
    np.not_equal(columns[0][1:], columns[0][:-1], out=head[1:])
    for column in columns[1:]:
        head[1:] |= column[1:] != column[:-1]
    return head


def groups(*columns: Column) -> tuple[Ints, Ints]:
    """The start and size of each run of equal rows."""
    starts = heads(*columns).nonzero()[0]
    sizes = np.empty_like(starts)
    sizes[:-1] = starts[1:]
    sizes[-1:] = len(columns[0])
    sizes -= starts
    return starts, sizes


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The indices of several ranges, one after another."""
    indices: Ints = (starts - sizes.cumsum() + sizes).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def distinct(values: Column) -> Column:
    if len(values) < 2:
        return values.copy()
    ordered = np.sort(values)
    unique: Column = ordered[heads(ordered)]
    return unique


def find(values: Column, ordered: Column) -> tuple[Mask, Ints]:
    """Which values are in a sorted array, and where those are in it."""
    if not len(ordered):
        return np.zeros(len(values), np.bool_), np.empty(0, np.int64)
    at = ordered.searchsorted(values)
    found = ordered.take(at, mode="clip") == values
    return found, at[found]


def among(values: Column, ordered: Column) -> Mask:
    return find(values, ordered)[0]


def portions(sizes: Ints, limit: int) -> Iterator[slice]:
    """Divides items into slices that total at most `limit`. A larger item gets a slice to itself."""
    ends = sizes.cumsum()
    start = 0
    while start < len(sizes):
        stop = max(start + 1, int(ends.searchsorted(ends[start] - sizes[start] + limit, "right")))
        yield slice(start, stop)
        start = stop


def order(*columns: Column) -> Ints:
    """The stable order of rows by columns of non-negative integers, first column first.

    numpy sorts plain 64-bit words about twenty times faster than `lexsort` sorts columns, so each row
    is packed into one word, with wide columns replaced by their ranks.
    """
    if len(columns[0]) < 256:
        return np.lexsort(columns[::-1])
    packed, width = _shifted(columns[0])
    for column in columns[1:]:
        code, bits = _shifted(column)
        if width + bits > 64 and width > 32:
            packed, width = _ranked(packed)
        if width + bits > 64:
            code, bits = _ranked(code)
        packed <<= np.uint64(bits)
        packed |= code
        width += bits
    return _argsort(packed, width)


def rough_order(first: Keys, second: Keys, third: Column) -> tuple[Ints, Keys]:
    """An order by the leading bits of two wide columns and then a narrow one, and the first's leading bits in it.

    Rows can be out of place only among those that share these leading bits.
    """
    row_bits = (len(first) - 1).bit_length()
    (word, word_bits), (middle, middle_bits), (last, last_bits) = map(_shifted, (first, second, third))
    kept_last = min(last_bits, 12)
    room = 64 - row_bits - kept_last
    kept_middle = min(middle_bits, max(0, room - row_bits - 7))
    word >>= np.uint64(max(0, word_bits - (room - kept_middle)))
    for code, bits, kept in (middle, middle_bits, kept_middle), (last, last_bits, kept_last):
        if kept:
            code >>= np.uint64(bits - kept)
            word <<= np.uint64(kept)
            word |= code
    word <<= np.uint64(row_bits)
    word |= np.arange(len(word), dtype=np.uint64)
    word.sort()
    rows = (word & np.uint64((1 << row_bits) - 1)).view(np.int64)
    word >>= np.uint64(row_bits + kept_last + kept_middle)
    return rows, word


def ranks(values: Keys) -> tuple[Keys, Ints]:
    """The distinct values in order, and each value's place among them."""
    by_value = order(values)
    ordered = values[by_value]
    head = heads(ordered)
    places = np.empty(len(values), np.int64)
    places[by_value] = head.cumsum() - 1
    return ordered[head], places


def _shifted(column: Column) -> tuple[Keys, int]:
    code = (column - column.min()).astype(np.uint64, copy=False)
    return code, int(code.max()).bit_length()


def _ranked(code: Keys) -> tuple[Keys, int]:
    unique, places = ranks(code)
    return places.view(np.uint64), (len(unique) - 1).bit_length()


def _argsort(words: Keys, width: int) -> Ints:
    """Sorts words with their row numbers in the low bits, dropping low bits of their own to make room."""
    bits = (len(words) - 1).bit_length()
    dropped = max(0, width + bits - 64)
    tagged = words >> np.uint64(dropped)
    tagged <<= np.uint64(bits)
    tagged |= np.arange(len(words), dtype=np.uint64)
    tagged.sort()
    tagged &= np.uint64((1 << bits) - 1)
    rows = tagged.view(np.int64)
    if dropped:
        nearly = words[rows]
        if (nearly[1:] < nearly[:-1]).any():
            return rows[nearly.argsort(kind="stable")]
    return rows

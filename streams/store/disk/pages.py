"""Folded rows (see `Visits`) as bytes.

A page holds up to `PAGE_ROWS` rows as six little-endian columns after a header: each key once (8
bytes), each of a key's others once (8), the others per key (2), the rows per other (2), and each row's
slot and count (1 to 8 each, usually 1). A key with many rows goes on in the next page.
"""

import struct
from collections.abc import Callable
from operator import itemgetter
from typing import cast

import numpy as np

from geosim.scoring.arrays import Column, Ints, Keys, find, groups, ranges
from geosim.scoring.visits import NO_VISITS, Visits
from geosim.streams.model.codec import narrow

PAGE_ROWS = 4096

Width = Callable[[tuple[int, ...]], int]
"""Gives the bytes per value of a column, from its page's header."""
_HEADER = struct.Struct("<IIIHBB")
_KEYS, _OTHERS, _FIRST_SLOT, _ROWS, _SLOT_BYTES, _COUNT_BYTES = range(6)
_UNSIGNED = {size: np.dtype(f"<u{size}") for size in (1, 2, 4, 8)}


def pack(rows: Visits) -> bytes:
    edge_starts, edge_sizes = groups(rows.key, rows.other)
    key_starts, key_sizes = groups(rows.key[edge_starts])
    base = rows.slot.min()
    slots, counts = narrow(rows.slot - base), narrow(rows.count)
    header = _HEADER.pack(len(key_starts), len(edge_starts), base, len(rows), slots.itemsize, counts.itemsize)
    keys, others = rows.key[edge_starts[key_starts]], rows.other[edge_starts]
    columns = (keys, others, key_sizes.astype("<u2"), edge_sizes.astype("<u2"), slots, counts)
    return b"".join([header, *(column.data for column in columns)])


def outline(page: bytes) -> tuple[np.uint64, np.uint64, int]:
    """A page's first and last key, and how many rows it has."""
    header = _HEADER.unpack_from(page)
    keys = np.frombuffer(page, "<u8", header[_KEYS], _HEADER.size)
    return keys[0], keys[-1], header[_ROWS]


def unpack(pages: list[bytes], wanted: Keys | None = None) -> Visits:
    """The rows of some pages of one run, in order: all of them, or those of sorted, distinct keys."""
    headers = list(map(_HEADER.unpack_from, pages))
    offsets = [_HEADER.size] * len(pages)

    def column(length: int, size: Width) -> Column:
        """The next column of every page. Its length is that field of the header."""
        parts = []
        for number, header in enumerate(headers):
            parts.append(np.frombuffer(pages[number], _UNSIGNED[size(header)], header[length], offsets[number]))
            offsets[number] += parts[-1].nbytes
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    keys = column(_KEYS, lambda _: 8)
    if wanted is not None:
        found, low = find(wanted, keys)
        if not len(low):  # The usual case when one key is looked up.
            return NO_VISITS
        chosen: Ints | slice = low if len(low) > 1 else slice(low[0], low[0] + 1)
        if len(pages) > 1:
            chosen = ranges(low, keys.searchsorted(wanted[found], "right") - low)
    others, key_sizes, edge_sizes = (
        column(_OTHERS, lambda _: 8),
        column(_KEYS, lambda _: 2),
        column(_OTHERS, lambda _: 2),
    )
    slots, counts = column(_ROWS, itemgetter(_SLOT_BYTES)), column(_ROWS, itemgetter(_COUNT_BYTES))
    first_slots = np.array([header[_FIRST_SLOT] for header in headers], np.int32)
    lengths = [header[_ROWS] for header in headers]

    if wanted is None:
        first_slots = first_slots.repeat(lengths)
    else:
        keys, (key_sizes, edges) = keys[chosen], _spans(key_sizes, chosen)
        others, (edge_sizes, rows) = others[edges], _spans(edge_sizes, edges)
        slots, counts = slots[rows], counts[rows]
        if len(pages) > 1:
            first_slots = first_slots[np.cumsum(lengths).searchsorted(cast(Ints, rows), "right")]
    return Visits(
        keys.repeat(key_sizes).repeat(edge_sizes),
        others.repeat(edge_sizes),
        first_slots + slots.astype(np.int32),
        counts.astype(np.int64),
    )


def _spans(sizes: Column, chosen: Ints | slice) -> tuple[Column, Ints | slice]:
    """The sizes of some of the groups that lie end to end, and the indices of their members."""
    if isinstance(chosen, slice):
        start = int(np.add.reduce(sizes[: chosen.start], dtype=sizes.dtype))  # Within one page, so it fits.
        return sizes[chosen], slice(start, start + sum(sizes[chosen].tolist()))
    ends = sizes[: chosen[-1] + 1].astype(np.int64)
    some = ends[chosen]
    return some, ranges(ends.cumsum(out=ends)[chosen] - some, some)

"""Folded rows as bytes.

A page holds up to `PAGE_ROWS` rows as six little-endian columns after a header: each key once (8
bytes), each of a key's others once (8), the others per key (2), the rows per other (2), and each row's
slot and count (1 to 8 each, usually 1). A key with many rows goes on in the next page.
"""

import struct

import numpy as np

from scoring.arrays import Keys, groups, ranges
from scoring.visits import Visits
from streams.storage.codec import narrow

PAGE_ROWS = 4096

_HEADER = struct.Struct("<IIIHBB")  # keys, others, first slot, rows, bytes a slot, bytes a count


def pack(rows: Visits) -> bytes:
    edge_starts, edge_sizes = groups(rows.key, rows.other)
    key_starts, key_sizes = groups(rows.key[edge_starts])
    base = rows.slot.min()
    slots, counts = narrow(rows.slot - base), narrow(rows.count)
    header = _HEADER.pack(len(key_starts), len(edge_starts), base, len(rows), slots.itemsize, counts.itemsize)
    keys, others = rows.key[edge_starts[key_starts]], rows.other[edge_starts]
    columns = (keys, others, key_sizes.astype("<u2"), edge_sizes.astype("<u2"), slots, counts)
    return b"".join([header, *(column.data for column in columns)])


def unpack(pages: list[bytes], wanted: Keys | None = None) -> Visits:
    """The rows of some pages of one run, in order: all of them, or those of sorted, distinct keys."""
    columns, bases, lengths = [], [], []
    for page in pages:
        key_count, edge_count, base, length, slot_bytes, count_bytes = _HEADER.unpack_from(page)
        at, found = _HEADER.size, []
        for size, items in zip(
            (8, 8, 2, 2, slot_bytes, count_bytes),
            (key_count, edge_count, key_count, edge_count, length, length),
            strict=True,
        ):
            found.append(np.frombuffer(page, _UNSIGNED[size], items, at))
            at += size * items
        columns.append(found)
        bases.append(base)
        lengths.append(length)
    keys, others, key_sizes, edge_sizes, slots, counts = map(np.concatenate, zip(*columns, strict=True))
    first_slots = np.array(bases, np.int32)

    if wanted is None:
        first_slots = first_slots.repeat(lengths)
    else:
        low = keys.searchsorted(wanted)
        chosen = ranges(low, keys.searchsorted(wanted, "right") - low)
        ends = key_sizes.cumsum(dtype=np.int64)[chosen]
        keys, key_sizes = keys[chosen], key_sizes[chosen].astype(np.int64)
        edges = ranges(ends - key_sizes, key_sizes)
        ends = edge_sizes.cumsum(dtype=np.int64)[edges]
        others, edge_sizes = others[edges], edge_sizes[edges].astype(np.int64)
        rows = ranges(ends - edge_sizes, edge_sizes)
        slots, counts = slots[rows], counts[rows]
        first_slots = first_slots[np.cumsum(lengths).searchsorted(rows, "right")]
    return Visits(
        keys.repeat(key_sizes).repeat(edge_sizes),
        others.repeat(edge_sizes),
        first_slots + slots.astype(np.int32),
        counts.astype(np.int64),
    )


_UNSIGNED = {size: np.dtype(f"<u{size}") for size in (1, 2, 4, 8)}

"""Finds the records in the bodies of Kafka record batches (https://kafka.apache.org/documentation/#record)."""

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.reading.compiled.machine import address, entry, inlined, prefetch, word

_AHEAD = 4096
_SENDER = int.from_bytes(b"exchange", "little")
_LOWER_CASE = 0x2020202020202020


@inlined
def _varint(data: NDArray[np.uint8], at: int, end: int) -> tuple[int, int]:
    """The value and the position after it, which is past `end` if it is cut short."""
    value = shift = 0
    while at < end and shift < 64:
        value |= int(data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return (value >> 1 & (2**63 - 1)) ^ -(value & 1), at
    return 0, end + 1


@inlined
def _span(data: NDArray[np.uint8], at: int, end: int) -> tuple[int, int]:
    """The start and end of bytes that follow their length. Null is empty."""
    size, at = _varint(data, at, end)
    return at, at + min(max(size, 0), end + 1)


@entry
def split(data: NDArray[np.uint8], starts: Ints, ends: Ints, counts: Ints, found: Ints) -> bool:
    """Gives each record's offset and time deltas, and the start and size of its value and of its sender's header.

    The result is False if any length or count disagrees with another, or with the size of `data` or of `found`.
    """
    if len(ends) != len(starts) or len(counts) != len(starts) or len(found) < 6:
        return False
    row = 0
    for batch in range(len(starts)):
        if not (0 <= starts[batch] <= ends[batch] <= len(data) and 0 <= counts[batch] <= found.shape[1] - row):
            return False
        end = starts[batch]
        for _ in range(counts[batch]):
            at, end = _span(data, end, ends[batch])
            if end > ends[batch]:
                return False
            # Each record's place comes from the one before, so those further on can only be guessed at.
            for ahead in range(at + _AHEAD, end + _AHEAD, 64):
                prefetch(address(data) + ahead)
            found[1, row], at = _varint(data, at + 1, end)
            found[0, row], at = _varint(data, at, end)
            start, at = _span(data, _span(data, at, end)[1], end)
            found[2, row], found[3, row] = start, at - start
            headers, at = _varint(data, at, end)
            while headers > 0 and at <= end:
                name, named = _span(data, at, end)
                start, at = _span(data, named, end)
                first = at <= end and named - name == 8 and not found[5, row]
                if first and word(address(data) + name) | _LOWER_CASE == _SENDER:
                    found[4, row], found[5, row] = start, at - start
                headers -= 1
            if at != end:
                return False
            row += 1
        if end != ends[batch]:
            return False
    return True

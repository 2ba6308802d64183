"""From many JSON records to columns: a cell for each field that differs by record, and a code for the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.arrays import Ints
from streams.wall.compiled.machine import LANES, address, byte, copy, entry, inlined, prefetch, put, word
from streams.wall.compiled.syntax import COLUMN, FACET, INTEGER, MIXER, MOST_FIELDS, PLAIN, STOPS_AT_ONCE, head, walk

LONGEST = 1 << 16
"""Longer records are left to the decoder."""
MOST_CODES = 1 << 15
START, SIZE, KIND, VALUE = range(4)
"""The parts of a cell. A PLAIN string's span is inside its quotes, and VALUE is a non-negative INTEGER's, or -1."""

_LONGEST_KEY = 256
_WORDS = 1 << 20
_AHEAD = 2048


class Codes(NamedTuple):
    """Numbers the distinct keys of each facet. A key is the exact text of some fields, so equal codes never mislead."""

    slots: NDArray[np.int32]
    """An open hash table of places in `words`."""
    words: Ints
    """Each key's code, its length and then itself."""
    used: Ints
    """Words, and codes."""

    @staticmethod
    def empty() -> "Codes":
        return Codes(np.zeros(4 * MOST_CODES, np.int32), np.empty(_WORDS, np.int64), np.array([1, 0]))

    @property
    def crowded(self) -> bool:
        return bool(self.used[0] > _WORDS // 2 or self.used[1] > MOST_CODES // 2)


class Room(NamedTuple):
    """For the record in hand."""

    text: NDArray[np.uint8]
    stops: Ints
    found: Ints
    key: Ints

    @staticmethod
    def empty() -> "Room":
        text, stops = np.zeros(LONGEST + 2 * LANES, np.uint8), np.empty(LONGEST + LANES + STOPS_AT_ONCE, np.int64)
        return Room(text, stops, np.empty((MOST_FIELDS, 4), np.int64), np.empty(_LONGEST_KEY, np.int64))


@inlined
def _code(codes: Codes, key: Ints, size: int) -> int:
    """-1 if the key is new and there is no room for it."""
    mixed = size
    for at in range(size):
        mixed = (mixed ^ key[at]) * MIXER
        mixed ^= mixed >> 32
    slots, words, used = codes
    slot = mixed & (len(slots) - 1)
    while slots[slot]:
        held = address(words) + 8 * slots[slot]
        if word(held + 8) == size:
            different = 0
            for at in range(size):
                different |= word(held + 16 + 8 * at) ^ key[at]
            if not different:
                return int(word(held))
        slot = (slot + 1) & (len(slots) - 1)
    place, code = used[0], used[1]
    if code == MOST_CODES or place + size + 2 > _WORDS:
        return -1
    slots[slot], words[place], words[place + 1] = place, code, size
    copy(address(words) + 8 * (place + 2), address(key), 8 * size)
    used[0], used[1] = place + size + 2, code + 1
    return int(code)


@inlined
def _key(plan: Ints, found: Ints, count: int, facet: int, key: Ints) -> int:
    """Writes the facet's fields end to end, and gives the number of words, or -1 for too many."""
    key[0], size = facet, 1
    for row in range(count):
        field, start, end = found[row, 0], found[row, 1], found[row, 2]
        if plan[np.uint64(field), FACET] == facet:
            if size + (end - start) // 8 + 2 > _LONGEST_KEY:
                return -1
            put(address(key) + 8 * size, field | (end - start) << 8)
            size += 1
            for at in range(start, end, 8):
                put(address(key) + 8 * size, head(at, end - at))
                size += 1
    return size


@inlined
def _whole(start: int, end: int) -> int:
    value = 0
    for at in range(start, end):
        value = value * 10 + byte(at) - ord("0")
    return -1 if byte(start) == ord("-") else value


@entry
def scan(
    plan: Ints,
    slots: NDArray[np.int8],
    codes: Codes,
    room: Room,
    data: NDArray[np.uint8],
    starts: Ints,
    sizes: Ints,
    coded: Ints,
    cells: Ints,
    out: NDArray[np.uint8],
) -> int:
    """Fills `coded` (facet, record), with -1 where it gives up, and `cells` (column, part, record), which start as 0.

    Cells point into `out`, which has LANES bytes more than the records together. The result is how much was used.
    """
    text, used = address(room.text), 0
    for record in range(len(starts)):
        size, count = sizes[record], -1
        if size <= LONGEST and 0 <= starts[record] <= starts[record] + size <= len(data):
            copy(text, address(data) + starts[record], size)
            put(text + size, 0)
            for at in range(starts[record] + _AHEAD, starts[record] + _AHEAD + size, LANES):
                prefetch(address(data) + at)
            count = walk(plan, slots, text, text + size, address(room.stops), room.found)
        for facet in range(len(coded)):
            words = -1 if count < 0 else _key(plan, room.found, count, facet, room.key)
            coded[facet, record] = -1 if words < 0 else _code(codes, room.key, words)
        for row in range(count):
            column, kind = plan[np.uint64(room.found[row, 0]), COLUMN], room.found[row, 3]
            if column >= 0:
                start, end = room.found[row, 1] + (kind == PLAIN), room.found[row, 2] - (kind == PLAIN)
                for at in range(start, end, LANES):
                    copy(address(out) + used + at - start, at, LANES)
                cells[column, START, record], cells[column, SIZE, record] = used, end - start
                cells[column, KIND, record] = kind
                cells[column, VALUE, record] = _whole(start, end) if kind == INTEGER else -1
                used += end - start
    return used

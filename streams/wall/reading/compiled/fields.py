"""From many JSON records to columns: a cell for each field that differs by record, and a code for the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.reading.compiled.machine import LANES, address, byte, copy, entry, inlined, prefetch, put, word
from geosim.streams.wall.reading.compiled.syntax import (
    COLUMN,
    FACET,
    INTEGER,
    MIXER,
    MOST_FIELDS,
    PLAIN,
    STOPS_AT_ONCE,
    walk,
)

LONGEST = 1 << 16
"""Longer records are left to the decoder."""
MOST_CODES = 1 << 15
FACETS = 2
START, SIZE, KIND, VALUE = range(4)
"""The parts of a cell. A PLAIN string's span is inside its quotes, and VALUE is a non-negative INTEGER's, or -1."""

_MOST_PROBES = 64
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
    keys: NDArray[np.uint8]

    @staticmethod
    def empty() -> "Room":
        text, stops = np.zeros(LONGEST + 2 * LANES, np.uint8), np.empty(LONGEST + LANES + STOPS_AT_ONCE, np.int64)
        keys = np.zeros((FACETS, len(text)), np.uint8)
        keys[:, 0] = range(FACETS)
        return Room(text, stops, np.empty((MOST_FIELDS, 4), np.int64), keys)


@inlined
def _code(codes: Codes, key: int, end: int) -> int:
    """The code of a key, which it pads to whole words, or -1 if it is new and there is no room for it."""
    put(end, 0)
    mixed = size = (end - key + 7) >> 3
    for at in range(key, key + 8 * size, 8):
        mixed = (mixed ^ mixed >> 29 ^ word(at)) * MIXER
    slots, words, used = codes
    for probe in range(_MOST_PROBES):
        slot = np.uint64(((mixed >> 40) + probe) & (len(slots) - 1))
        if not slots[slot]:
            place, code = used[0], used[1]
            if code == MOST_CODES or place + size + 2 > _WORDS:
                return -1
            slots[slot], words[place], words[place + 1] = place, code, size
            copy(address(words) + 8 * (place + 2), key, 8 * size)
            used[0], used[1] = place + size + 2, code + 1
            return int(code)
        held = address(words) + 8 * slots[slot]
        if word(held + 8) == size:
            at = 0
            while at < 8 * size and word(held + 16 + at) == word(key + at):
                at += 8
            if at == 8 * size:
                return word(held)
    return -1


@inlined
def _append(to: int, start: int, end: int) -> int:
    """Gives the end of the copy, and may write LANES bytes beyond it."""
    copy(to, start, LANES)
    if end - start > LANES:
        copy(to, start, end - start)
    return to + end - start


@inlined
def _labelled(to: int, field: int, start: int, end: int) -> int:
    """A key is its facet's number, and then each field's with the high bit set, which no JSON value starts with."""
    put(to, field | 0x80)
    return _append(to + 1, start, end)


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
    text, first, second, used = address(room.text), address(room.keys[0]), address(room.keys[1]), 0
    for record in range(len(starts)):
        size, count = sizes[record], -1
        fits = 0 <= size <= LONGEST and used + size + LANES <= len(out)
        if fits and 0 <= starts[record] <= len(data) - size:
            copy(text, address(data) + starts[record], size)
            put(text + size, 0)
            for at in range(starts[record] + _AHEAD, starts[record] + _AHEAD + size, LANES):
                prefetch(address(data) + at)
            count = walk(plan, slots, text, text + size, address(room.stops), room.found)
        # The two facets are written out, so that the ends of their keys stay in registers.
        first_end, second_end, number = first + 1, second + 1, np.uint64(record)
        for row in range(count):
            found = address(room.found) + 32 * row
            field, start, end, kind = word(found), word(found + 8), word(found + 16), word(found + 24)
            facet, column = plan[np.uint64(field), FACET], plan[np.uint64(field), COLUMN]
            if facet == 0:
                first_end = _labelled(first_end, field, start, end)
            elif facet == 1:
                second_end = _labelled(second_end, field, start, end)
            elif column >= 0:
                start, end, which = start + (kind == PLAIN), end - (kind == PLAIN), np.uint64(column)
                cells[which, START, number], cells[which, SIZE, number] = used, end - start
                cells[which, KIND, number] = kind
                cells[which, VALUE, number] = _whole(start, end) if kind == INTEGER else -1
                used = _append(address(out) + used, start, end) - address(out)
        coded[0, number] = -1 if count < 0 else _code(codes, first, first_end)
        coded[1, number] = -1 if count < 0 else _code(codes, second, second_end)
    return used

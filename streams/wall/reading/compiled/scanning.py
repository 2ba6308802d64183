"""From many JSON records to columns: a cell for each field that differs by record, and one code for the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.reading.compiled.machine import LANES, address, copy, entry, inlined, prefetch, put, word
from geosim.streams.wall.reading.compiled.syntax import COLUMN, MIXER, MOST_FIELDS, STOPS_AT_ONCE, walk

LONGEST = 1 << 16
"""Longer records are left to the decoder."""
MOST_CODES = 1 << 15
NO_CODE = -1

IN_CODE, UNUSED = -1, -2
"""A plan's COLUMN for a field that goes into the code, and for one whose shape alone is checked."""

KIND_BITS, SIZE_BITS = 8, 17
"""A cell is one number: from the lowest bit, its value's kind, size and start. 0 is an absent field."""

_MOST_PROBES = 64
_WORDS = 1 << 20
_PREFETCH_BYTES = 2048
_LONGEST_WHOLE_NUMBER = 18


class CodeTable(NamedTuple):
    """Numbers distinct keys. A key is the exact text of some fields, so records with one code agree in all of them."""

    slots: NDArray[np.int32]
    """An open hash table of places in `words`."""
    words: Ints
    """For each key: its code, its length in words, and then the key itself."""
    used: Ints
    """How many words, and how many codes."""

    @staticmethod
    def empty() -> "CodeTable":
        return CodeTable(np.zeros(4 * MOST_CODES, np.int32), np.empty(_WORDS, np.int64), np.array([1, 0]))

    @property
    def is_half_full(self) -> bool:
        return bool(self.used[0] > _WORDS // 2 or self.used[1] > MOST_CODES // 2)


class Buffers(NamedTuple):
    """Working memory for one record at a time. Each is large enough for a record of LONGEST bytes."""

    text: NDArray[np.uint8]
    stops: Ints
    found: Ints
    key: NDArray[np.uint8]

    @staticmethod
    def empty() -> "Buffers":
        return Buffers(
            text=np.zeros(LONGEST + 2 * LANES, np.uint8),
            stops=np.empty(LONGEST + LANES + STOPS_AT_ONCE, np.int64),
            found=np.empty((MOST_FIELDS, 4), np.int64),
            key=np.zeros(LONGEST + 2 * LANES, np.uint8),
        )


@inlined
def _code(table: CodeTable, key: int, end: int) -> int:
    """The code of a key, which it pads to whole words, or NO_CODE if it is new and the table has no room."""
    put(end, 0)
    mixed = size = (end - key + 7) >> 3
    for at in range(key, key + 8 * size, 8):
        mixed = (mixed ^ mixed >> 29 ^ word(at)) * MIXER
    slots, words, used = table
    for probe in range(_MOST_PROBES):
        slot = np.uint64(((mixed >> 40) + probe) & (len(slots) - 1))
        if not slots[slot]:
            place, code = used[0], used[1]
            if code == MOST_CODES or place + size + 2 > _WORDS:
                return NO_CODE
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
    return NO_CODE


@inlined
def _append(to: int, start: int, end: int) -> int:
    """Gives the end of the copy, and may write LANES bytes beyond it."""
    copy(to, start, LANES)
    if end - start > LANES:
        copy(to, start, end - start)
    return to + end - start


@entry
def scan(
    plan: Ints,
    slots: NDArray[np.int8],
    table: CodeTable,
    buffers: Buffers,
    by_shape: bool,
    data: NDArray[np.uint8],
    starts: Ints,
    sizes: Ints,
    codes: Ints,
    cells: Ints,
    out: NDArray[np.uint8],
) -> int:
    """Fills `codes`, with NO_CODE where it gives up, and `cells` (column, record), which start as 0.

    Each cell's JSON text is copied to `out`, which needs LANES bytes more than the records together. The result is
    how much of it was used. With `by_shape`, every field's number goes into the code, and unknown keys are given up.
    """
    text, key, used = address(buffers.text), address(buffers.key), 0
    for record in range(min(len(starts), len(sizes), len(codes), cells.shape[1])):
        start, size, count = starts[record], sizes[record], -1
        if 0 <= size <= LONGEST and 0 <= start <= len(data) - size and used + size + LANES <= len(out):
            copy(text, address(data) + start, size)
            put(text + size, 0)
            for at in range(start + _PREFETCH_BYTES, start + _PREFETCH_BYTES + size, LANES):
                prefetch(address(data) + at)
            count = walk(plan, slots, by_shape, text, text + size, address(buffers.stops), buffers.found)
        key_end = key
        for row in range(count):
            found = address(buffers.found) + 32 * row
            field, first, end, kind = word(found), word(found + 8), word(found + 16), word(found + 24)
            column = plan[np.uint64(field), COLUMN]
            if column == IN_CODE or by_shape:
                # The field's number has its high bit set, which no JSON value starts with.
                put(key_end, field | 0x80)
                key_end = _append(key_end + 1, first, end) if column == IN_CODE else key_end + 1
            if column >= 0:
                cells[np.uint64(column), np.uint64(record)] = (used << SIZE_BITS | end - first) << KIND_BITS | kind
                used = _append(address(out) + used, first, end) - address(out)
        codes[record] = NO_CODE if count < 0 else _code(table, key, key_end)
    return used


@entry
def whole_numbers(data: NDArray[np.uint8], starts: Ints, sizes: Ints, numbers: Ints) -> None:
    """Reads each span that is all digits, and gives -1 for any other."""
    for row in range(min(len(starts), len(sizes), len(numbers))):
        start, size, value = starts[row], sizes[row], -1
        if 0 < size <= _LONGEST_WHOLE_NUMBER and 0 <= start <= len(data) - size:
            value = 0
            for at in range(start, start + size):
                digit = data[at] - ord("0")
                if not 0 <= digit <= 9:
                    value = -1
                    break
                value = value * 10 + digit
        numbers[row] = value

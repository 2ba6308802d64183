"""A compiled pass over JSON text that finds where some fields lie, and builds no objects. It knows no rule.

It may give up on valid text, but never passes text that msgspec would refuse as JSON. Positions are addresses in a
copy of one record that ends in a zero byte and has room after it. No loop goes past a zero, so none needs a bound.
"""

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.reading.compiled.machine import (
    LANES,
    bit_count,
    byte,
    inlined,
    lowest_bit,
    put,
    stop_bits,
    word,
)

PLAIN, INTEGER, DECIMAL, NULL, OBJECT, OTHER = (1 << bit for bit in range(6))
"""Kinds of value. A PLAIN string is ASCII with no escape, and numbers of these kinds are short, with no exponent."""
ANY = PLAIN | INTEGER | DECIMAL | NULL | OBJECT | OTHER

KINDS, PARENT, INSIDE, SIZE, COLUMN, NAME = range(6)
"""The columns of a plan, which has a row for each field, and row 0 for the whole record. NAME takes NAME_WORDS.

INSIDE is the row whose fields an object holds: its own, or 0 for a layer such as `request`.
"""
NAME_WORDS = 5
SLOTS = 1 << 12
MOST_FIELDS = 127
STOPS_AT_ONCE = 8
_DEEPEST = 62
_LONGEST_NUMBER = 18
MIXER = -0x61C8864680B583EB

_QUOTE, _BACKSLASH, _COMMA, _COLON, _MINUS, _PLUS, _POINT, _ZERO = b'"\\,:-+.0'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY, _SPACE, _E, _U = b"{}[] eu"
_TRUE, _NULL, _FALSE = (int.from_bytes(text, "little") for text in (b"true", b"null", b"false"))
_SPACES = sum(1 << sign for sign in b" \t\n\r")
_ESCAPED = np.isin(np.arange(256), list(b'"\\/bfnrt'))
_HEX = np.isin(np.arange(256), list(b"0123456789abcdefABCDEF"))


def slots_of(plan: Ints) -> NDArray[np.int8]:
    """An open hash table of a plan's rows."""
    slots = np.zeros(SLOTS, np.int8)
    for row, field in enumerate(plan.tolist()):
        slot = _slot.py_func(field[PARENT], field[NAME])  # type: ignore[attr-defined]
        while slots[slot]:
            slot = (slot + 1) % SLOTS
        slots[slot] = row
    return slots


@inlined
def _slot(parent: int, first: int) -> int:
    return ((first + parent) * MIXER >> 40) & (SLOTS - 1)


@inlined
def _head(at: int, size: int) -> int:
    """The first eight bytes, or fewer."""
    return int(word(at) & ((1 << 8 * size) - 1) if size < 8 else word(at))


@inlined
def _skip_space(at: int) -> int:
    while byte(at) <= _SPACE and (_SPACES >> byte(at) & 1):
        at += 1
    return at


@inlined
def _list_stops(start: int, end: int, stop: int) -> None:
    """Lists from `stop` on the bytes that can end a plain string. Finding each in turn would wait on the last."""
    for at in range(start, end + 1, LANES):
        bits = stop_bits(at)
        following = stop + 8 * bit_count(bits)
        while True:
            for _ in range(STOPS_AT_ONCE):
                put(stop, at + lowest_bit(bits))
                bits, stop = bits & (bits - 1), stop + 8
            if not bits:
                break
        stop = following


@inlined
def _next(stop: int, at: int) -> int:
    """The first stop from a position on. The record's last zero is one."""
    while word(stop) < at:
        stop += 8
    return stop


@inlined
def _code_unit(at: int) -> int:
    """What a \\u escape stands for, or -1."""
    if byte(at) != _BACKSLASH or byte(at + 1) != _U:
        return -1
    unit = 0
    for digit in range(at + 2, at + 6):
        if not _HEX[byte(digit)]:
            return -1
        unit = unit * 16 + (byte(digit) & 15) + 9 * (byte(digit) >> 6)
    return unit


@inlined
def _string_end(at: int, stop: int) -> int:
    """The closing quote of a string that is not plain, or 0."""
    while byte(at) != _QUOTE:
        unit = _code_unit(at)
        if byte(at) >= 0x80:
            at += 1
        elif byte(at) == _BACKSLASH and _ESCAPED[byte(at + 1)]:
            at += 2
        elif unit >= 0 and not 0xD800 <= unit < 0xE000:
            at += 6
        elif 0xD800 <= unit < 0xDC00 and 0xDC00 <= _code_unit(at + 6) < 0xE000:
            at += 12
        else:
            return 0
        stop = _next(stop, at)
        at = word(stop)
    return at


@inlined
def _skip_digits(at: int) -> int:
    while 0 <= byte(at) - _ZERO <= 9:
        at += 1
    return at


@inlined
def _scalar(at: int) -> tuple[int, int]:
    """The end and kind of a value that is no string or container. Kind 0 is no JSON."""
    first = at + (byte(at) == _MINUS)
    end = _skip_digits(first)
    if end == first:
        if _head(at, 4) == _NULL:
            return at + 4, NULL
        if _head(at, 4) == _TRUE:
            return at + 4, OTHER
        return at + 5, OTHER * (_head(at, 5) == _FALSE)
    if byte(first) == _ZERO and end > first + 1:
        return end, 0
    kind = INTEGER
    if byte(end) == _POINT:
        first = end + 1
        end, kind = _skip_digits(first), DECIMAL
    if end > first and byte(end) | 0x20 == _E:
        first = end + 1 + (byte(end + 1) == _PLUS) + (byte(end + 1) == _MINUS)
        end, kind = _skip_digits(first), OTHER
    return end, 0 if end == first else OTHER if end - at > _LONGEST_NUMBER else kind


@inlined
def _field(plan: Ints, slots: NDArray[np.int8], parent: int, at: int, size: int) -> int:
    """The plan's row for a key of that object, or 0."""
    first = _head(at, size)
    slot = _slot(parent, first)
    while slots[np.uint64(slot)]:
        row = np.uint64(slots[np.uint64(slot)])
        if plan[row, NAME] == first and plan[row, PARENT] == parent and plan[row, SIZE] == size:
            done = 8
            while done < size and _head(at + done, size - done) == plan[row, NAME + done // 8]:
                done += 8
            if done >= size:
                return int(slots[np.uint64(slot)])
        slot = (slot + 1) & (SLOTS - 1)
    return 0


@inlined
def walk(plan: Ints, slots: NDArray[np.int8], strict: bool, at: int, end: int, stop: int, found: Ints) -> int:
    """Checks one record, and lists its fields in `found`: row, start, end and kind. Gives their number, or -1.

    If `strict`, it also gives up on a key that the plan lacks. `stop` is room for the list of stops.
    """
    _list_stops(at, end, stop)
    count = seen_low = seen_high = 0  # The two have a bit for each of the first and the last 64 rows of the plan.
    # `arrays` has a bit for each open container. The outer `known` of them are objects of the plan, `parent` innermost.
    depth, arrays, known, parent = 1, 0, 1, 0
    field, start, at = 0, 0, _skip_space(at)
    if byte(at) != _OPEN_OBJECT:
        return -1
    at = _skip_space(at + 1)
    while True:
        # A member or an element starts here.
        if not arrays & 1:
            if byte(at) != _QUOTE:
                return -1
            stop = _next(stop + 8, at + 1)
            name, at, stop = at + 1, word(stop), stop + 8
            if byte(at) != _QUOTE:
                at = _string_end(at, stop)
                if depth == known or not at:
                    return -1
            if depth == known:
                field = _field(plan, slots, parent, name, at - name)
                if strict and not field:
                    return -1
                low, high = (field < 64) << (field & 63), (field >= 64) << (field & 63)
                if field and (seen_low & low or seen_high & high or not plan[np.uint64(field), KINDS]):
                    return -1
                seen_low, seen_high = seen_low | low, seen_high | high
            at = _skip_space(at + 1)
            if byte(at) != _COLON:
                return -1
            at = _skip_space(at + 1)
        if depth == known:
            start = at
        sign = byte(at)
        if sign == _QUOTE:
            stop = _next(stop + 8, at + 1)
            at, kind, stop = word(stop), PLAIN, stop + 8
            if byte(at) != _QUOTE:
                at, kind = _string_end(at, stop), OTHER
                if not at:
                    return -1
            at += 1
        elif sign | 0x20 == _OPEN_OBJECT:
            if depth == _DEEPEST:
                return -1
            if depth == known and field and sign == _OPEN_OBJECT and plan[np.uint64(field), KINDS] & OBJECT:
                row = np.uint64(count)
                found[row, 0], found[row, 1], found[row, 2], found[row, 3] = field, at, at, OBJECT
                count, known, parent, field = count + 1, known + 1, plan[np.uint64(field), INSIDE], 0
            depth, arrays, kind = depth + 1, arrays << 1 | (sign == _OPEN_ARRAY), OTHER
            at = _skip_space(at + 1)
            if byte(at) != sign + 2:
                continue
        else:
            at, kind = _scalar(at)
            if not kind:
                return -1
        # A value ends here, and perhaps some containers with it.
        while True:
            if field and depth == known:
                if not plan[np.uint64(field), KINDS] & kind:
                    return -1
                row = np.uint64(count)
                found[row, 0], found[row, 1], found[row, 2], found[row, 3] = field, start, at, kind
                count, field = count + 1, 0
            at = _skip_space(at)
            if byte(at) == _COMMA:
                break
            if byte(at) != (_CLOSE_ARRAY if arrays & 1 else _CLOSE_OBJECT):
                return -1
            if depth == known:
                known, parent = known - 1, plan[np.uint64(parent), PARENT]
            depth, arrays, kind, at = depth - 1, arrays >> 1, OTHER, at + 1
            if not depth:
                return count if _skip_space(at) == end else -1
        at = _skip_space(at + 1)

"""Consent strings as digits: base64url spells six bits with each character."""

import string

Digits = bytes
"""What `DIGIT_OF` makes of a string's bytes. Compiled code has an array of bytes instead."""

ALPHABET = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
DOT, TILDE, PADDING, INVALID = range(64, 68)
"""The digits of `.`, `~`, `=` and of every other character outside the alphabet."""
DIGIT_OF = bytes(
    (ALPHABET + ".~=").find(chr(byte)) if chr(byte) in ALPHABET + ".~=" else INVALID for byte in range(256)
)

CUT_SHORT = -1


def field(digits: Digits, start: int, width: int) -> int:
    """The number in `width` bits from bit `start` on, or CUT_SHORT if the digits do not reach that far."""
    end = start + width
    if start < 0 or end > 6 * len(digits):
        return CUT_SHORT
    value, last = 0, (end + 5) // 6
    for at in range(start // 6, last):
        value = value << 6 | digits[at]
    return value >> (6 * last - end) & ((1 << width) - 1)


def find(digits: Digits, wanted: int, start: int) -> int:
    """The position of the next such digit, or the length if there is none."""
    for at in range(start, len(digits)):
        if digits[at] == wanted:
            return at
    return len(digits)


def next_segment(digits: Digits) -> tuple[Digits, Digits]:
    """The digits before the first dot, and those after it. Both are empty if the first are not base64url."""
    end = 0
    while end < len(digits) and digits[end] < DOT:
        end += 1
    dot = end
    while dot < len(digits) and digits[dot] == PADDING:
        dot += 1
    if dot < len(digits) and digits[dot] != DOT:
        return digits[:0], digits[:0]
    return digits[:end], digits[dot + 1 :]

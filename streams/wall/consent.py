"""Readers for the IAB's consent strings. Each raises ValueError for a string that it cannot read."""

import binascii
import re
from functools import lru_cache

from streams.wall import limits

_BASE64URL = re.compile(r"[A-Za-z0-9_-]+")
_PURPOSES = (1, 3, 4)
_POLICY_4_REQUIRED = 16_961_184_000
"""2023-10-01 in tenths of a second, as a TCF string counts time."""

# Where each US section of GPP keeps its sale, sharing and targeted-advertising choices.
US_CHOICES: dict[int, tuple[int, ...]] = {
    7: (18, 20, 22),
    8: (12, 14),
    **dict.fromkeys((9, 10, *range(12, 18), *range(19, 24)), (12, 14)),
    **dict.fromkeys((11, 18), (14, 16)),
    **dict.fromkeys(range(24, 28), (16, 18)),
}


class Bits:
    """A string of six bits a character, read from `at` onwards."""

    def __init__(self, text: str) -> None:
        text = text.rstrip("=")
        if not _BASE64URL.fullmatch(text):
            raise ValueError("not base64url")
        padding = -len(text) % 4
        whole = binascii.a2b_base64(text.replace("-", "+").replace("_", "/") + "A" * padding)
        self._bits = int.from_bytes(whole) >> 6 * padding
        self._size = 6 * len(text)
        self.at = 0

    def field(self, start: int, width: int) -> int:
        self.at = start + width
        return self._bits >> self._size - self.at & (1 << width) - 1  # past the end, the shift raises

    def take(self, width: int) -> int:
        return self.field(self.at, width)

    def fibonacci(self) -> int:
        total, term, following, previous = 0, 1, 2, 0
        while not ((bit := self.take(1)) and previous):
            total += bit * term
            term, following, previous = following, term + following, bit
        return total


def tcf_grants(text: str, vendor: int | None) -> bool:
    """Whether a TCF v2 string is valid and lets this vendor build and use advertising profiles."""
    return vendor is not None and len(text) <= limits.PRIVACY_CHARS and _grants(text, vendor)


@lru_cache(maxsize=1 << 15)
def _grants(text: str, vendor: int) -> bool:
    try:
        bits = Bits(text.strip().partition(".")[0])
        if bits.field(0, 6) != 2 or not bits.field(138, 1):
            return False
        if bits.field(132, 6) < 4 and bits.field(6, 36) >= _POLICY_4_REQUIRED:
            return False
        if not all(bits.field(151 + purpose, 1) for purpose in _PURPOSES):
            return False
        bits.at = 213
        if not _vendor_section(bits, vendor):
            return False
        _vendor_section(bits, vendor)  # legitimate interest is no basis for these purposes
        for _ in range(bits.take(12)):
            purpose, kind = bits.take(6), bits.take(2)
            if _ranges(bits, vendor) and kind == 0 and purpose in _PURPOSES:
                return False
    except ValueError:
        return False
    return True


def _vendor_section(bits: Bits, vendor: int) -> bool:
    highest, ranged = divmod(bits.take(17), 2)
    if ranged:
        return _ranges(bits, vendor)
    field = bits.take(highest)
    return vendor <= highest and bool(field >> highest - vendor & 1)


def _ranges(bits: Bits, vendor: int) -> bool:
    found = False
    for _ in range(bits.take(12)):
        is_range, first = divmod(bits.take(17), 1 << 16)
        found |= first <= vendor <= (bits.take(16) if is_range else first)
    return found


def gpp_sections(text: str) -> dict[int, str]:
    """The sections of a GPP string by id."""
    if len(text) > limits.PRIVACY_CHARS:
        raise ValueError("too long")
    header, *sections = text.strip().split("~")
    return dict(zip(_section_ids(header, len(sections)), sections, strict=True))


@lru_cache(maxsize=256)
def _section_ids(header: str, most: int) -> tuple[int, ...]:
    bits = Bits(header)
    if (bits.take(6), bits.take(6)) != (3, 1):
        raise ValueError("not a GPP header")
    ids: list[int] = []
    for _ in range(bits.take(12)):
        is_range = bits.take(1)
        first = (ids[-1] if ids else 0) + bits.fibonacci()
        more = bits.fibonacci() if is_range else 0
        if len(ids) + more >= most:
            raise ValueError("more ids than sections")
        ids += range(first, first + more + 1)
    return tuple(ids)


def us_section_refuses(section: int, text: str) -> bool:
    """Whether a US section of GPP holds an opt-out or Global Privacy Control."""
    core, *subsections = text.split(".")
    bits = Bits(core)
    choices = [bits.field(start, 2) for start in US_CHOICES[section]]
    if 1 in choices or any(Bits(part).take(3) == 0b011 for part in subsections):
        return True
    if 3 in choices or not bits.field(0, 6):
        raise ValueError("no such choice or version")
    return False


def us_privacy_refuses(text: str) -> bool:
    text = text.strip().upper()
    if not re.fullmatch(r"1[YN-]{3}", text):
        raise ValueError("not a US Privacy string")
    return text[2] == "Y"

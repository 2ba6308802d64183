"""Readers for the IAB's consent strings. Each raises ValueError for a string that it cannot read."""

import binascii
import re
from functools import lru_cache

from geosim.streams.wall.rules import limits

_BASE64URL = re.compile(r"[A-Za-z0-9_-]+")
_TCF_V2 = re.compile(r"\s*C([\w-]{6})[\w-]{15}([\w-])([^.]*)", re.ASCII)
"""Version 2, then the creation time, the policy version (A to D are under 4) and the rest of the core."""
_PURPOSES = (1, 3, 4)
_PURPOSE_BITS = sum(1 << 24 - purpose for purpose in _PURPOSES)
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
        text = text.rstrip("= \t\r\n")
        if not _BASE64URL.fullmatch(text):
            raise ValueError("not base64url")
        whole = binascii.a2b_base64(text.replace("-", "+").replace("_", "/") + "A" * (-len(text) % 4))
        self.digits = bin(int.from_bytes(b"\1" + whole))[3 : 3 + 6 * len(text)]
        self.at = 0

    def field(self, start: int, width: int) -> int:
        self.at = start + width
        if self.at > len(self.digits):
            raise ValueError("cut short")
        return int(self.digits[start : self.at], 2)

    def take(self, width: int) -> int:
        return self.field(self.at, width)

    def vendor_section(self, vendor: int) -> bool:
        """Passes a set of vendors, as a bit field or as ranges, and says whether this one is in it."""
        highest, ranged = divmod(self.take(17), 2)
        if ranged:
            return self.ranges(vendor)
        start, self.at = self.at, self.at + highest
        return vendor <= highest and self.digits.startswith("1", start + vendor - 1)

    def ranges(self, vendor: int) -> bool:
        count = self.take(12)
        digits, at, found = self.digits, self.at, False
        wanted = f"{vendor:016b}"  # digits of equal width compare as their numbers do
        for _ in range(count):
            first = at + 1
            at += 33 if digits[at:first] == "1" else 17
            found = found or digits[at - 16 : at] >= wanted >= digits[first : first + 16]
        self.field(at - 1, 1)  # raises if the ranges ran past the end
        return found

    def fibonacci(self) -> int:
        total, term, following, previous = 0, 1, 2, 0
        while not ((bit := self.take(1)) and previous):
            total += bit * term
            term, following, previous = following, term + following, bit
        return total


def tcf_grants(text: str, vendor: int | None) -> bool:
    """Whether a TCF v2 string is valid and lets this vendor build and use advertising profiles."""
    if vendor is None or len(text) > limits.PRIVACY_CHARS or not (parts := _TCF_V2.match(text)):
        return False
    created, policy, choices = parts.groups()
    if policy in "ABCD" and Bits(created).take(36) >= _POLICY_4_REQUIRED:
        return False
    return _grants(choices, vendor)


@lru_cache(maxsize=1 << 14)
def _grants(choices: str, vendor: int) -> bool:
    """Reads a core string from bit 138 on. That part has no dates, so many users share it."""
    try:
        bits = Bits(choices)
        if not bits.take(1) or bits.field(152 - 138, 24) & _PURPOSE_BITS != _PURPOSE_BITS:
            return False
        bits.at = 213 - 138
        if not bits.vendor_section(vendor):
            return False
        bits.vendor_section(vendor)  # legitimate interest is no basis for these purposes
        for _ in range(bits.take(12)):
            purpose, kind = bits.take(6), bits.take(2)
            if bits.ranges(vendor) and kind == 0 and purpose in _PURPOSES:
                return False
    except ValueError:
        return False
    return True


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

"""The Global Privacy Platform's string: a header that lists section ids, and then each section after a tilde."""

from collections.abc import Iterable

from geosim.streams.wall.rules.consent import tcf, us_sections
from geosim.streams.wall.rules.consent.bits import CUT_SHORT, TILDE, Digits, field, find, next_segment
from geosim.streams.wall.rules.consent.findings import (
    BARRED,
    GDPR_APPLIES,
    HAS_GPP,
    NEEDS_GPP,
    NEEDS_US_PRIVACY,
    SECTIONS_SHIFT,
)
from geosim.streams.wall.rules.consent.us_layouts import LAST_SECTION, NATIONAL

_NONE_APPLIES, _TCF, _HEADER, _SIGNAL_INTEGRITY, _US_PRIVACY = -1, 2, 3, 4, 6

# Sets of sections, with a bit for each id.
_WITHOUT_CHOICES = 1 << _HEADER | 1 << _SIGNAL_INTEGRITY
_ALSO_SENT_ALONE = 1 << _TCF | 1 << _US_PRIVACY

_LONGEST_FIBONACCI = 24


def applicable(sections: Iterable[int]) -> int:
    """The findings of a `gpp_sid` that lists these sections. `read` takes them."""
    found = 0
    for section in sections:
        if section == _TCF:
            found |= GDPR_APPLIES
        elif section == _US_PRIVACY:
            found |= NEEDS_US_PRIVACY
        elif NATIONAL <= section <= LAST_SECTION:
            found |= NEEDS_GPP
        elif section:
            if section not in (_NONE_APPLIES, _HEADER, _SIGNAL_INTEGRITY):
                found |= BARRED
            section = _HEADER  # This marks that there is a list, and makes nothing apply.
        if section:
            found |= 1 << (SECTIONS_SHIFT + section)
    return found


def read(digits: Digits, vendor: int, findings: int) -> int:
    """The findings of the sections that apply: those that `findings` lists, or all if it lists none."""
    listed = findings >> SECTIONS_SHIFT
    if listed and not listed & ~_WITHOUT_CHOICES:
        return 0
    end = find(digits, TILDE, 0)
    header, _ = next_segment(digits[:end])
    entries = field(header, 12, 12)
    if field(header, 0, 6) != _HEADER or field(header, 6, 6) != 1 or entries == CUT_SHORT:
        return BARRED
    found, missing = HAS_GPP, listed & ~_WITHOUT_CHOICES & ~_ALSO_SENT_ALONE
    at, last = 24, 0
    for _entry in range(entries):
        first, last, at = _next_ids(header, at, last)
        if at == CUT_SHORT:
            return BARRED
        for section in range(first, last + 1):
            if end == len(digits):
                return BARRED
            start, end = end + 1, find(digits, TILDE, end + 1)
            bit = 1 << section if section <= LAST_SECTION else 0
            if not listed or listed & bit:
                found |= _read_section(section, digits[start:end], vendor)
                missing &= ~bit
    if end != len(digits):
        return BARRED
    return found | BARRED if missing else found


def _read_section(section: int, digits: Digits, vendor: int) -> int:
    if section == _TCF:
        return GDPR_APPLIES | tcf.read(digits, vendor)
    if section == _US_PRIVACY:
        return us_sections.read_us_privacy(digits)
    if NATIONAL <= section <= LAST_SECTION:
        return us_sections.read_section(section, digits)
    return 0 if section in (_HEADER, _SIGNAL_INTEGRITY) else BARRED


def _next_ids(header: Digits, at: int, previous: int) -> tuple[int, int, int]:
    """The first and last id of a header's entry, which counts on from the previous id, and where the entry ends."""
    is_range = field(header, at, 1)
    step, at = _fibonacci(header, at + 1)
    more = 0
    if is_range == 1:
        more, at = _fibonacci(header, at)
    return previous + step, previous + step + more, at


def _fibonacci(digits: Digits, start: int) -> tuple[int, int]:
    """A number in Fibonacci coding, which ends at two set bits in a row; and where it ends, or CUT_SHORT."""
    total, term, next_term, previous_bit = 0, 1, 2, 0
    for at in range(start, start + _LONGEST_FIBONACCI):
        bit = field(digits, at, 1)
        if bit == CUT_SHORT:
            break
        if bit and previous_bit:
            return total, at + 1
        total += bit * term
        term, next_term, previous_bit = next_term, term + next_term, bit
    return 0, CUT_SHORT

"""The US Privacy string, and the national and state sections of GPP."""

from geosim.streams.wall.rules.consent.bits import ALPHABET, CUT_SHORT, Digits, field, next_segment
from geosim.streams.wall.rules.consent.findings import BARRED, HAS_US_PRIVACY, OPTED_OUT
from geosim.streams.wall.rules.consent.us_layouts import (
    FIELD_COUNTS,
    FINDINGS,
    GEOLOCATION,
    MARYLAND,
    NATIONAL,
    NATIONAL_V1,
    NATIONAL_V3,
)

_ONE = ALPHABET.index("1")
_YES = tuple(map(ALPHABET.index, "Yy"))
_ANSWERS = tuple(map(ALPHABET.index, "YyNn-"))

_UNKNOWN_LAYOUT = -1
_GPC_IS_ON = 0b011
"""A subsection of type 1, and then its one bit."""


def read_us_privacy(digits: Digits) -> int:
    """The findings of a string such as 1YNN, whose third character says whether the person opted out."""
    if len(digits) != 4 or digits[0] != _ONE:
        return BARRED
    for digit in digits[1:]:
        if digit not in _ANSWERS:
            return BARRED
    return HAS_US_PRIVACY | (OPTED_OUT if digits[2] in _YES else 0)


def read_section(section: int, digits: Digits) -> int:
    """The findings of one of the sections 7 to 27."""
    core, subsections = next_segment(digits)
    # A section header starts with the section's id, where a core starts with a version, which is lower.
    if field(core, 0, 6) == section:
        layout = _layout_with_header(section, field(core, 6, 6))
        core, subsections = next_segment(subsections)
    else:
        layout = _layout_without_header(section, core)
    if layout == _UNKNOWN_LAYOUT:
        return BARRED
    found = _read_core(layout, core)
    while len(subsections):
        subsection, subsections = next_segment(subsections)
        found |= _read_sensitive_data(subsection) if section > MARYLAND else _read_gpc(subsection)
    return found


def _layout_with_header(section: int, version: int) -> int:
    if section == NATIONAL and version == 3:
        return NATIONAL_V3
    return section if section >= MARYLAND and version == 1 else _UNKNOWN_LAYOUT


def _layout_without_header(section: int, core: Digits) -> int:
    version = field(core, 0, 6)
    if section >= MARYLAND:
        return section  # The IAB's own library leaves out the header that these should have.
    if section == NATIONAL and version == 1:
        # Some encoders call the longer layout of version 2 version 1. Only that one has anything set past bit 60.
        return NATIONAL if field(core, 60, 12) > 0 else NATIONAL_V1
    return section if version == (2 if section == NATIONAL else 1) else _UNKNOWN_LAYOUT


def _read_core(layout: int, core: Digits) -> int:
    found = 0
    for number in range(FIELD_COUNTS[layout]):
        value = field(core, 6 + 2 * number, 2)
        if value == CUT_SHORT:
            return found | BARRED
        found |= int(FINDINGS[layout, number, value])
    return found


def _read_gpc(subsection: Digits) -> int:
    value = field(subsection, 0, 3)
    if value == CUT_SHORT:
        return BARRED
    return OPTED_OUT if value == _GPC_IS_ON else 0


def _read_sensitive_data(subsection: Digits) -> int:
    """Indiana, Kentucky and Rhode Island keep eight categories here, with geolocation last, and have no GPC."""
    value = field(subsection, 14, 2)
    return BARRED if value == CUT_SHORT else GEOLOCATION[value]

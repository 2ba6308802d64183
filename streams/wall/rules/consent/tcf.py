"""The TC string of IAB Europe's Transparency and Consent Framework, versions 2.0 to 2.3."""

from geosim.streams.wall.rules.consent.bits import CUT_SHORT, Digits, field, next_segment
from geosim.streams.wall.rules.consent.findings import GDPR_LIKELY, TCF_DENIES, TCF_DENIES_PRECISE_LOCATION, TCF_GRANTS

NO_VENDOR = 0

_PURPOSES = (1, 3, 4)
"""To store information on a device, to build an advertising profile, and to use one."""
_REQUIRE_CONSENT = 1
"""The one type of publisher restriction that allows them: they cannot rest on legitimate interest (type 2)."""
_DISCLOSED_VENDORS = 1
"""A segment's type."""

# The bit at which each field of the core segment starts.
_CREATED, _LAST_UPDATED, _POLICY_VERSION, _SERVICE_SPECIFIC = 6, 42, 132, 138
_PRECISE_LOCATION, _PURPOSE_CONSENTS, _VENDOR_CONSENTS = 140, 152, 213

# A TC string counts time in tenths of a second.
_POLICY_4_REQUIRED = 16_961_184_000  # 2023-10-01
_DISCLOSURE_REQUIRED = 17_723_232_000  # 2026-03-01, by TCF 2.3


def read(digits: Digits, vendor: int) -> int:
    """The findings for a vendor that builds and uses advertising profiles."""
    core, segments = next_segment(digits)
    if field(core, 0, 6) != 2 or 6 * len(core) < _VENDOR_CONSENTS:
        return TCF_DENIES
    if vendor == NO_VENDOR or not (_is_valid(core, segments, vendor) and _grants(core, vendor)):
        return GDPR_LIKELY | TCF_DENIES
    if not field(core, _PRECISE_LOCATION, 1):
        return GDPR_LIKELY | TCF_GRANTS | TCF_DENIES_PRECISE_LOCATION
    return GDPR_LIKELY | TCF_GRANTS


def _is_valid(core: Digits, segments: Digits, vendor: int) -> bool:
    """Whether the string meets the rules that held when it was made."""
    created, updated = field(core, _CREATED, 36), field(core, _LAST_UPDATED, 36)
    if not field(core, _SERVICE_SPECIFIC, 1):
        return False
    if created >= _POLICY_4_REQUIRED and field(core, _POLICY_VERSION, 6) < 4:
        return False
    return max(created, updated) < _DISCLOSURE_REQUIRED or _is_disclosed(segments, vendor)


def _is_disclosed(segments: Digits, vendor: int) -> bool:
    while len(segments):
        segment, segments = next_segment(segments)
        if field(segment, 0, 3) == _DISCLOSED_VENDORS:
            return _in_vendors(segment, 3, vendor)[0]
    return False


def _grants(core: Digits, vendor: int) -> bool:
    for purpose in _PURPOSES:
        if not field(core, _PURPOSE_CONSENTS + purpose - 1, 1):
            return False
    consents, at = _in_vendors(core, _VENDOR_CONSENTS, vendor)
    if not consents:
        return False
    _, at = _in_vendors(core, at, vendor)  # Legitimate interests, which are no basis for these purposes.
    restrictions = field(core, at, 12)
    at += 12
    for _restriction in range(restrictions):
        purpose, kind = field(core, at, 6), field(core, at + 6, 2)
        restricted, at = _in_ranges(core, at + 8, vendor)
        if at == CUT_SHORT or (restricted and purpose in _PURPOSES and kind != _REQUIRE_CONSENT):
            return False
    return restrictions != CUT_SHORT


def _in_vendors(digits: Digits, start: int, vendor: int) -> tuple[bool, int]:
    """Whether a set of vendors, as a bit field or as ranges, holds this one; and where the set ends, or CUT_SHORT."""
    highest, is_ranges = field(digits, start, 16), field(digits, start + 16, 1)
    if is_ranges == 1:
        return _in_ranges(digits, start + 17, vendor)
    end = start + 17 + highest
    if is_ranges == CUT_SHORT or end > 6 * len(digits):
        return False, CUT_SHORT
    return vendor <= highest and field(digits, start + 16 + vendor, 1) == 1, end


def _in_ranges(digits: Digits, start: int, vendor: int) -> tuple[bool, int]:
    """The same for a list whose entries are each one vendor, or a first and a last."""
    entries = field(digits, start, 12)
    if entries == CUT_SHORT:
        return False, CUT_SHORT
    at, found = start + 12, False
    for _ in range(entries):
        is_range, first = divmod(field(digits, at, 17), 1 << 16)
        last = field(digits, at + 17, 16) if is_range else first
        at += 33 if is_range else 17
        if at > 6 * len(digits):
            return False, CUT_SHORT
        found = found or first <= vendor <= last
    return found, at

"""The core subsection of each US section of GPP, from the IAB's specification for that section.

After six bits of version, every field has two bits. Here a field is the findings for each of its values 0 to 3, of
which 0 is "not applicable" and 3 is undefined.
"""

import numpy as np

from geosim.streams.wall.rules.consent.findings import BARRED, NO_PRECISE_LOCATION, OPTED_OUT

Field = tuple[int, int, int, int]

_IGNORED = (0, 0, 0, 0)
_NOTICE = (0, 0, BARRED, BARRED)
"""2: the person was not told, and so had no chance to opt out."""
_SENSITIVE_DATA_NOTICE = (0, 0, NO_PRECISE_LOCATION, BARRED)
_OPT_OUT = (0, OPTED_OUT, 0, BARRED)
"""Of sale, sharing or targeted advertising."""
GEOLOCATION = (0, NO_PRECISE_LOCATION, 0, BARRED)
"""The only category of sensitive data that the wall reads."""
_KNOWN_CHILD = _SECONDARY_USE = (0, BARRED, 0, BARRED)
"""1: no consent. The second is PersonalDataConsents or AdditionalDataProcessingConsent."""
_SERVICE_PROVIDER_MODE = (0, BARRED, 0, BARRED)
"""1: the publisher allows no sale, sharing or targeted advertising."""
_MSPA_MODE = (0, 0, BARRED, BARRED)
"""2: service provider mode."""


def _core(
    notices: int = 3,
    sensitive_notices: int = 0,
    opt_outs: int = 2,
    categories: int = 8,
    geolocation: int | None = 8,
    children: int = 1,
    secondary_use: bool = True,
) -> list[Field]:
    """Sections 7 to 23 differ in how many fields of each sort they have. `geolocation` is that category's number."""
    return [
        *[_NOTICE] * notices,
        *[_SENSITIVE_DATA_NOTICE] * sensitive_notices,
        *[_OPT_OUT] * opt_outs,
        *(GEOLOCATION if category == geolocation else _IGNORED for category in range(1, categories + 1)),
        *[_KNOWN_CHILD] * children,
        *[_SECONDARY_USE] * secondary_use,
        _IGNORED,  # MspaCoveredTransaction
        _IGNORED,  # MspaOptOutOptionMode
        _SERVICE_PROVIDER_MODE,
    ]


def _core_since_2025(children: int = 1) -> list[Field]:
    return [_IGNORED, _MSPA_MODE, *[_NOTICE] * 3, *[_OPT_OUT] * 2, *[_KNOWN_CHILD] * children, _SECONDARY_USE]


NATIONAL, MARYLAND, LAST_SECTION = 7, 24, 27
NATIONAL_V1, NATIONAL_V3 = 0, 1
"""A layout's number is its section's id. The national section has two more, which take numbers that are free."""

_LAYOUTS = {
    NATIONAL_V1: _core(notices=4, sensitive_notices=2, opt_outs=3, categories=12, children=2),
    NATIONAL: _core(notices=4, sensitive_notices=2, opt_outs=3, categories=16, children=3),
    NATIONAL_V3: [_IGNORED, _OPT_OUT],
    8: _core(notices=2, sensitive_notices=1, categories=9, geolocation=3, children=2),  # California
    9: _core(secondary_use=False),  # Virginia
    10: _core(categories=7, geolocation=None, secondary_use=False),  # Colorado
    11: _core(sensitive_notices=1, secondary_use=False),  # Utah
    12: _core(children=3, secondary_use=False),  # Connecticut
    13: _core(children=3),  # Florida
    14: _core(children=3),  # Montana
    15: _core(categories=11, geolocation=11, children=3),  # Oregon
    16: _core(),  # Texas
    17: _core(categories=9, geolocation=9, children=5),  # Delaware
    18: _core(sensitive_notices=1, secondary_use=False),  # Iowa
    19: _core(),  # Nebraska
    20: _core(children=3),  # New Hampshire
    21: _core(categories=10, children=5),  # New Jersey
    22: _core(),  # Tennessee
    23: _core(),  # Minnesota
    MARYLAND: _core_since_2025(children=0),
    25: _core_since_2025(),  # Indiana
    26: _core_since_2025(),  # Kentucky
    27: _core_since_2025(),  # Rhode Island
}

FIELD_COUNTS = np.array([len(_LAYOUTS.get(number, ())) for number in range(LAST_SECTION + 1)])
FINDINGS = np.zeros((len(FIELD_COUNTS), FIELD_COUNTS.max(), 4), np.int64)
"""By layout, field and value."""
for _number, _fields in _LAYOUTS.items():
    FINDINGS[_number, : len(_fields)] = _fields

"""What an event's privacy signals allow. A signal that applies and cannot be read bars the event."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.texts import Coded
from geosim.streams.wall.columns.values import is_null, number
from geosim.streams.wall.rules.consent import bits, findings, gpp, us_sections
from geosim.streams.wall.rules.consent.findings import BARRED, OPTED_OUT

_FLAG_WORDS = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(("false", "f", "no", "n"), False)
_TRACKING_AUTHORIZED = 3
_LIST_ITEM = re.compile(r"""[^\s,;_|\[\]"']+""")
_GDPR_AREA = frozenset(
    re.split(
        r",\s*",
        """AT,AUT,AUSTRIA, BE,BEL,BELGIUM, BG,BGR,BULGARIA, HR,HRV,CROATIA, CY,CYP,CYPRUS,
        CZ,CZE,CZECHIA,CZECH REPUBLIC, DK,DNK,DENMARK, EE,EST,ESTONIA, FI,FIN,FINLAND, FR,FRA,FRANCE,
        DE,DEU,GERMANY, GR,EL,GRC,GREECE, HU,HUN,HUNGARY, IE,IRL,IRELAND, IT,ITA,ITALY, LV,LVA,LATVIA,
        LT,LTU,LITHUANIA, LU,LUX,LUXEMBOURG, MT,MLT,MALTA, NL,NLD,NETHERLANDS,THE NETHERLANDS,
        PL,POL,POLAND, PT,PRT,PORTUGAL, RO,ROU,ROM,ROMANIA, SK,SVK,SLOVAKIA, SI,SVN,SLOVENIA, ES,ESP,SPAIN,
        SE,SWE,SWEDEN, IS,ISL,ICELAND, LI,LIE,LIECHTENSTEIN, NO,NOR,NORWAY,
        GB,UK,GBR,UNITED KINGDOM,GREAT BRITAIN,ENGLAND,SCOTLAND,WALES,NORTHERN IRELAND, GI,GIB,GIBRALTAR,
        AX,ALA, GF,GUF, GP,GLP, MQ,MTQ, MF,MAF, RE,REU, YT,MYT, EU,EEA""",
    )
)


class Permission(IntEnum):
    FULL = 0
    NO_PRECISE_LOCATION = 1
    NONE = 2
    OPTED_OUT = 3
    """The device's own refusal, which also retracts what is held."""


@cache
def permission(found: int) -> Permission:
    """What the findings of all of an event's signals allow together."""
    if found & OPTED_OUT:
        return Permission.OPTED_OUT
    lacks_gpp = found & findings.NEEDS_GPP and not found & findings.HAS_GPP
    lacks_us_privacy = found & findings.NEEDS_US_PRIVACY and not found & findings.HAS_US_PRIVACY
    presumed_gdpr = found & findings.GDPR_LIKELY and not found & findings.GDPR_DOES_NOT_APPLY
    gdpr = found & findings.GDPR_APPLIES or presumed_gdpr
    has_consent = found & findings.TCF_GRANTS and not found & findings.TCF_DENIES
    if found & BARRED or lacks_gpp or lacks_us_privacy or (gdpr and not has_consent):
        return Permission.NONE
    if found & findings.NO_PRECISE_LOCATION or (gdpr and found & findings.TCF_DENIES_PRECISE_LOCATION):
        return Permission.NO_PRECISE_LOCATION
    return Permission.FULL


def permissions(found: Ints) -> NDArray[np.uint8]:
    return Coded(found & findings.ALL, range(findings.ALL + 1)).trimmed().each(permission, np.uint8)


def flag(value: object) -> bool | None:
    """A flag sent as a number, a boolean or text; None when it is none of 0 and 1."""
    if isinstance(value, str) and (word := _FLAG_WORDS.get(value.strip().lower())) is not None:
        return word
    return {0.0: False, 1.0: True}.get(number(value))


def is_set(value: object) -> bool:
    return not is_null(value) and flag(value) is not False


def digits_of(value: object) -> bits.Digits:
    return str(value).strip().encode(errors="replace").translate(bits.DIGIT_OF)


def read_signal(name: str, value: object) -> int:
    """The findings of one of the `SIGNALS`."""
    return 0 if is_null(value) else SIGNALS[name](value)


def _own_refusal(value: object) -> int:
    return {True: OPTED_OUT, False: 0, None: BARRED}[flag(value)]


def _barred_if_set(value: object) -> int:
    return BARRED if is_set(value) else 0


def _barred_unless_set(value: object) -> int:
    return 0 if flag(value) else BARRED


def _barred_by_any_reason(value: object) -> int:
    return BARRED if _items(value) else 0


def _tracking_status(value: object) -> int:
    return 0 if number(value) == _TRACKING_AUTHORIZED or str(value).strip().lower() == "authorized" else BARRED


def _gdpr(value: object) -> int:
    return findings.GDPR_APPLIES if is_set(value) else findings.GDPR_DOES_NOT_APPLY


def _country(value: object) -> int:
    return findings.GDPR_LIKELY if str(value).strip().upper() in _GDPR_AREA else 0


def _us_privacy(value: object) -> int:
    return us_sections.read_us_privacy(digits_of(value))


def _gpp_sections(value: object) -> int:
    try:
        return gpp.applicable([int(item.removesuffix(".0")) for item in _items(value)])
    except ValueError:
        return BARRED


def _items(value: object) -> list[str]:
    """The items of a list, which a table may spell as text such as `[7, 8]` or `7_8`."""
    return _LIST_ITEM.findall(str(list(value) if isinstance(value, tuple) else value))


SIGNALS: dict[str, Callable[[Any], int]] = {
    "lmt": _own_refusal,
    "gpc": _own_refusal,
    "dnt": _barred_if_set,
    "coppa": _barred_if_set,
    "atts": _tracking_status,
    "gdpr": _gdpr,
    "country": _country,
    "us_privacy": _us_privacy,
    "gpp_sid": _gpp_sections,
    # Google's privacy treatments.
    "allow_user_data_collection": _barred_unless_set,
    "non_personalized_ads_reason": _barred_by_any_reason,
    "device_storage_restriction_reason": _barred_by_any_reason,
}
"""The rule for each signal, by its name in requests and flat events. Apart from these there are `consent` and `gpp`."""
LISTS = ("gpp_sid", "non_personalized_ads_reason", "device_storage_restriction_reason")
"""The signals whose value is a list."""

"""What an event's privacy signals allow. A signal that applies and cannot be read bars the event."""

import re
from collections.abc import Callable, Collection, Iterable
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geosim.streams.wall.columns.values import is_null, number, per_value
from geosim.streams.wall.rules import consent


class Stance(IntEnum):
    """Of several signals, the highest stance holds."""

    ALLOWED = 0
    CONSENTED = 1
    """GDPR applies and GPP carries the consent; a TCF string beside it must agree."""
    NEEDS_CONSENT = 2
    BARRED = 3
    REFUSED = 4
    """The device's own refusal, which also retracts what is held."""


_FLAGS = {
    "lmt": Stance.REFUSED,
    "gpc": Stance.REFUSED,
    "dnt": Stance.BARRED,
    "coppa": Stance.BARRED,
    "non_personalized": Stance.BARRED,
}
_FLAG_WORDS = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(("false", "f", "no", "n"), False)
_TCF, _US_PRIVACY, _STRUCTURAL = 2, 6, {-1, 3, 4}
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


def flag(value: object) -> bool | None:
    """A flag sent as a number, a boolean or text; None when it is none of 0 and 1."""
    if isinstance(value, str) and (word := _FLAG_WORDS.get(value.strip().lower())) is not None:
        return word
    return {0.0: False, 1.0: True}.get(number(value))


def is_set(value: object) -> bool:
    return not is_null(value) and flag(value) is not False


def stance(signals: Iterable[tuple[str, Any]], vendor: int | None) -> Stance:
    """Judges (name, value) pairs. A name may come twice, as OpenRTB 2.5 and 2.6 place it differently."""
    result = Stance.ALLOWED
    given: dict[str, list[Any]] = {}
    for name, value in signals:
        if value is not None and not is_null(value):
            given.setdefault(name, []).append(value)
            result = max(result, _alone(name, value))
    if "gdpr" in given:
        gdpr = any(map(is_set, given["gdpr"]))
    else:
        gdpr = any(str(country).strip().upper() in _GDPR_AREA for country in given.get("country", ()))
    if "gpp" in given or "gpp_sid" in given:
        result = max(result, *(_gpp(str(text), given, vendor) for text in given.get("gpp", [""])))
    return Stance.NEEDS_CONSENT if gdpr and result == Stance.ALLOWED else result


def settle(stances: NDArray[np.uint8], strings: Callable[[list[int]], Collection[Any]], vendor: int | None) -> None:
    """Decides in place the stances that wait on consent. `strings` gives some rows' TCF strings."""
    for waiting in Stance.CONSENTED, Stance.NEEDS_CONSENT:
        rows = np.flatnonzero(stances == waiting.value)
        if len(rows):
            allowed = per_value(partial(allows, waiting, vendor), strings(rows.tolist()), np.bool_)
            stances[rows] = np.where(allowed, Stance.ALLOWED, Stance.BARRED)


def allows(stance: Stance, vendor: int | None, strings: object) -> bool:
    """The last word on one event, from its stance and its TCF strings."""
    if stance == Stance.CONSENTED:
        return _granted(strings, vendor) != 0
    return _granted(strings, vendor) == 1 if stance == Stance.NEEDS_CONSENT else stance == Stance.ALLOWED


def _granted(given: object, vendor: int | None) -> int:
    """1 or 0, or -1 when there is no string. Of a tuple of strings, all must grant."""
    if isinstance(given, tuple):
        return min((result for text in given if (result := _granted(text, vendor)) >= 0), default=-1)
    return 1 if consent.tcf_grants(str(given), vendor) else -is_null(given)


def _alone(name: str, value: object) -> Stance:
    if name in _FLAGS:
        state = flag(value)
        return Stance.BARRED if state is None else _FLAGS[name] if state else Stance.ALLOWED
    if name == "atts" and number(value) != 3:
        return Stance.BARRED
    if name == "us_privacy":
        return _section(_US_PRIVACY, str(value), None)
    return Stance.ALLOWED


def _gpp(text: str, given: dict[str, list[Any]], vendor: int | None) -> Stance:
    """The sections that `gpp_sid` lists apply; without a list, all of them do."""
    try:
        listed = {section for value in given.get("gpp_sid", ()) for section in _listed(value)} - {0}
        if listed and listed <= _STRUCTURAL:
            return Stance.ALLOWED
        sections = consent.gpp_sections(text) if text else {}
    except ValueError:
        return Stance.BARRED
    result = Stance.ALLOWED
    for section in (listed or set(sections)) - _STRUCTURAL:
        if section in sections:
            result = max(result, _section(section, sections[section], vendor))
        elif section == _TCF:
            result = max(result, Stance.NEEDS_CONSENT)
        elif section != _US_PRIVACY or "us_privacy" not in given:
            result = max(result, Stance.BARRED)
    return result


def _listed(value: object) -> list[int]:
    if isinstance(value, tuple):
        return [section for item in value for section in _listed(item)]
    if isinstance(value, int):
        return [int(value)]
    return [int(part.removesuffix(".0")) for part in re.findall(r"""[^\s,;_|\[\]"']+""", str(value))]


def _section(section: int, text: str, vendor: int | None) -> Stance:
    try:
        if section == _TCF:
            return Stance.CONSENTED if consent.tcf_grants(text, vendor) else Stance.BARRED
        if section == _US_PRIVACY:
            return Stance.REFUSED if consent.us_privacy_refuses(text) else Stance.ALLOWED
        if section in consent.US_CHOICES:
            return Stance.REFUSED if consent.us_section_refuses(section, text) else Stance.ALLOWED
    except ValueError:
        pass
    return Stance.BARRED

"""Times as files spell them. The order of day and month is taken from the file, never guessed."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any

import numpy as np

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import UNREADABLE, Numbers, is_null, number, per_value
from geosim.streams.wall.rules.times import Times, dated, zone_named

UNITS = {"s": 1e3, "%s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
"""The formats for epoch numbers of any size, with the milliseconds in each unit."""
_CLOCK = re.compile(
    r"(?:^|\sAT\s|[\s,:_]+|(?<=\d)T)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([AP])\.?M\.?)?"
    r"\s*(Z|UTC|GMT)?\s*(?:([-+])(\d\d?):?(\d\d)?)?(?=$|\s)"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_YEAR_LAST = re.compile(r"\s*(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)")
_ROUNDED = re.compile(r"\s*\d[.,]\d{1,6}[Ee]\+\d+\s*")
_DIGIT_FORMATS = {
    6: ("%y%m%d",),
    8: ("%Y%m%d", "%y%m%d%H"),
    10: ("%Y%m%d%H",),
    12: ("%Y%m%d%H%M", "%y%m%d%H%M%S"),
    14: ("%Y%m%d%H%M%S",),
    **dict.fromkeys((17, 20), ("%Y%m%d%H%M%S%f",)),
    19: ("ns",),
}
"""How times are written as so many digits."""
_YEAR_1990, _YEAR_2070 = 631_152e6, 3_155_760e6
_SERIAL_1990, _SERIAL_2070 = 32_874, 62_094
"""Spreadsheets count days from 1900."""
_ZONE_NAME = re.compile(r"(.*?\d|.*?Z)(?: |\[)([A-Za-z]+/[\w/+-]+|UTC)\]?")

Samples = Iterable[tuple[int, Any]]
"""Times as given, each with its line."""


class FileTimes(Times):
    def __init__(self, timezone: str, time_format: str | None, day_first: bool | None) -> None:
        super().__init__(timezone)
        self.format = time_format
        self._day_first = day_first

    def column(self, values: Collection[Any]) -> Numbers:
        if self.format is None or self.format in UNITS:
            return super().column(values)
        return dated(per_value(self._formatted, values, np.float64))

    def epochs(self, given: Numbers) -> Numbers:
        return given * UNITS[self.format] if self.format in UNITS else super().epochs(given)

    def parse(self, text: str) -> datetime:
        if self.format and self.format not in UNITS:
            return datetime.strptime(text, self.format)
        if named := _ZONE_NAME.fullmatch(text):
            moment = self.parse(named[1])
            return moment if moment.tzinfo else moment.replace(tzinfo=_zone(named[2]))
        try:
            return super().parse(text)
        except ValueError:
            text = text.upper()
        if len(text) > 80:
            raise ValueError("not a time")
        clock = _CLOCK.search(text)
        if clock is None:
            return datetime.combine(_day(text, self._day_first), time())
        day = _day(f"{text[: clock.start()]} {text[clock.end() :]}".strip(), self._day_first)
        return datetime.combine(day, _time(clock))

    def _formatted(self, value: object) -> float:
        if is_null(value) or value != value:
            return math.nan
        return self.spelled(int(value) if isinstance(value, float) and value.is_integer() else value)


def _zone(name: str) -> tzinfo:
    try:
        return zone_named(name)
    except GeosimError:
        raise ValueError("not a zone") from None


def _time(clock: re.Match[str]) -> time:
    hours, minutes, seconds, fraction, half, utc, sign, zone_hours, zone_minutes = clock.groups()
    hour = int(hours) % 12 + 12 * (half == "P") if half and int(hours) <= 12 else int(hours)
    shift = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    zone = timezone(-shift if sign == "-" else shift) if utc or sign else None
    return time(hour, int(minutes), int(seconds or 0), int((fraction or "").ljust(6, "0")[:6]), zone)


@lru_cache(maxsize=4096)
def _day(text: str, day_first: bool | None) -> date:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        if day_first is None and first != second:
            raise ValueError("the order is not known")
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        return date(year, second, first) if day_first else date(year, first, second)
    if not re.search("[A-Z]{3}", text):
        raise ValueError("not a date")
    from dateutil import parser

    # Under two defaults, a missing part shows as a difference. A zone's name is left over, and raises.
    one, other = (parser.parse(text, default=datetime(year, year % 10, year % 10)) for year in (2001, 2002))
    if one != other or one.time() != time():
        raise ValueError("not a whole date")
    return one.date()


def is_day_first(name: str, time_format: str | None, sample: Samples, whole: Callable[[], Samples]) -> bool | None:
    """Whether the day comes first. Raises if the sample's times are ambiguous or mostly unreadable."""
    given = [(line, value) for line, value in sample if not is_null(value) and value == value]
    day_first = None
    if time_format is None and any(isinstance(value, str) and _YEAR_LAST.match(value) for _, value in given):
        day_first = _order(name, whole())
    for line, value in given:
        if isinstance(value, str) and _ROUNDED.fullmatch(value):
            raise GeosimError(
                f"The time on line {line} of {name} was rounded to scientific notation, as spreadsheets do; "
                "export it with all its digits."
            )
    read = FileTimes("UTC", time_format, day_first).column([value for _, value in given])
    bad = [(line, value) for (line, value), ms in zip(given, read, strict=True) if ms == UNREADABLE]
    bad = [(line, value) for line, value in bad if re.search(r"\d", str(value))]
    serial = [line for line, value in bad if _SERIAL_1990 < number(str(value).replace(",", ".")) < _SERIAL_2070]
    if 10 * len(serial) > len(given) and not time_format:
        raise GeosimError(
            f"The time on line {serial[0]} of {name} looks like a spreadsheet's serial date; "
            "format the column as dates, and export it again."
        )
    if 2 * len(bad) > len(given):
        line, value = bad[0]
        where = f"The time on line {line} of {name}"
        advice = _advice([value for _, value in bad])
        if time_format:
            raise GeosimError(f"{where} does not fit --time-format {time_format}{f'; {advice}' if advice else ''}.")
        if number(value) > UNREADABLE:
            advice = advice or "give --time-format with s, ms, us, ns or strptime codes"
            raise GeosimError(f"{where} is a number but no plausible epoch; {advice}.")
        raise GeosimError(f"{where} is not in a known form; give --time-format, such as '%d/%m/%Y %H:%M'.")
    return day_first


def _advice(values: list[Any]) -> str | None:
    """Which format reads most of these numbers as times of our own age."""
    digits = len(str(values[0]).strip().removesuffix(".0"))
    for spelling in _DIGIT_FORMATS.get(digits, ()):
        read = FileTimes("UTC", spelling, None).column(values)
        if 2 * ((read > _YEAR_1990) & (read < _YEAR_2070)).sum() > len(values):
            return f"give --time-format {spelling} if it is {'in nanoseconds' if spelling == 'ns' else 'a date'}"
    return None


def _order(name: str, times: Samples) -> bool | None:
    first_line: dict[str, int] = {}
    for line, value in times:
        if isinstance(value, str) and (match := _YEAR_LAST.match(value)):
            first, second = int(match[1]), int(match[2])
            # 24/01/15 may have the year or the day first, so it shows neither.
            if first != second and min(first, second) <= 12 and max(first, second) <= 31:
                shown = "month" if second > 12 else "day" if first > 12 and len(match[3]) == 4 else "neither"
                first_line.setdefault(shown, line)
    if "day" in first_line and "month" in first_line:
        raise GeosimError(
            f"{name} has the day first on line {first_line['day']} and the month first on line "
            f"{first_line['month']}; write its dates one way, or give --time-format."
        )
    if first_line.keys() == {"neither"}:
        raise GeosimError(
            f"The date on line {first_line['neither']} of {name} is ambiguous: the order of day and month "
            "cannot be told. Give --time-format, such as '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'."
        )
    return "day" in first_line if first_line else None

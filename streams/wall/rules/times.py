"""Event times as epoch milliseconds, from epoch numbers and ISO 8601."""

import math
from collections.abc import Collection
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from geosim.scoring.slots import SLOT_MS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import UNREADABLE, Numbers, numbers, objects, per_value

# 1980 to 2286. Seconds, milliseconds and microseconds cannot be confused in this span, and dates
# written as digits (14102100, 20131021192300) fall outside it.
_FIRST_SECOND, _LAST_SECOND = 315_532_800, 10**10


class Times:
    """Reads a column of times. NaN is no time, and UNREADABLE one that makes its event malformed."""

    def __init__(self, timezone: str) -> None:
        self.zone = zone_named(timezone)

    def column(self, values: Collection[Any]) -> Numbers:
        given = numbers(values)
        ms = self.epochs(given)
        if (spelled := given == UNREADABLE).any():
            ms[spelled] = per_value(self.spelled, objects(values)[spelled], np.float64)
        return dated(ms)

    def epochs(self, given: Numbers) -> Numbers:
        ms = np.where(np.isnan(given), math.nan, UNREADABLE)
        for per_second in (1, 1_000, 1_000_000):
            fits = (given >= _FIRST_SECOND * per_second) & (given < _LAST_SECOND * per_second)
            ms[fits] = given[fits] * 1000 if per_second == 1 else given[fits] / (per_second // 1000)
        return ms

    def spelled(self, value: object) -> float:
        try:
            moment = self.parse(str(value).strip())
            return round((moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).timestamp(), 6) * 1e3
        except (ValueError, OverflowError):
            return UNREADABLE

    def parse(self, text: str) -> datetime:
        return datetime.fromisoformat(text.upper().replace(" UTC", "Z"))

    def option(self, name: str, text: str) -> int:
        """The time that a command-line option names."""
        ms = self.column([text])[0]
        if not math.isfinite(ms):
            raise GeosimError(f"{name} needs an epoch time or an ISO 8601 one, such as 2026-05-01T12:00:00Z.")
        return round(float(ms))


def dated(ms: Numbers) -> Numbers:
    """Refuses the zero dates that programs write for "never", and whatever no slot can hold."""
    return np.where((ms < SLOT_MS) | (ms > 3e14), UNREADABLE, ms)


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise GeosimError(f"--timezone needs a name such as Europe/Berlin; {name!r} is not known.") from None

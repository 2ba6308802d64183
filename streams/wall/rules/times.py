"""Event times as epoch milliseconds, from epoch numbers and ISO 8601."""

import math
from collections.abc import Collection
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.slots import SLOT_MS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import UNREADABLE, Numbers, attempt, numbers, object_array, per_value

# 1980 to 2286. Seconds, milliseconds and microseconds cannot be confused in this span, and dates
# written as digits (14102100, 20131021192300) fall outside it.
_FIRST_SECOND, _LAST_SECOND = 315_532_800, 10**10
_EPOCH = datetime.fromtimestamp(0, UTC)


class Times:
    """Reads a column of times. NaN is no time, and UNREADABLE one that makes its event malformed."""

    def __init__(self, timezone: str) -> None:
        self.zone = zone_named(timezone)

    def column(self, values: Collection[Any]) -> Numbers:
        if isinstance(values, np.ndarray) and values.dtype == np.float64:
            return dated(self.epochs(values))
        column, ms = object_array(values), np.empty(len(values))
        is_date = np.array([type(value) is str and value[4:5] == "-" == value[7:8] for value in column.tolist()], bool)
        ms[is_date] = self._dates(column[is_date].tolist())
        ms[~is_date] = self._others(column[~is_date])
        return dated(ms)

    def _dates(self, texts: list[str]) -> Numbers:
        """Strict ISO 8601 is read with no call of `spelled` for each text."""
        moments, failed = attempt(map(datetime.fromisoformat, texts), (ValueError,), _EPOCH)
        ms = self._milliseconds(moments)
        ms[failed] = per_value(self.spelled, [texts[at] for at in failed], np.float64)
        return ms

    def _others(self, values: NDArray[np.object_]) -> Numbers:
        given = numbers(values)
        ms = self.epochs(given)
        spelled = given == UNREADABLE
        ms[spelled] = per_value(self.spelled, values[spelled], np.float64)
        return ms

    def _milliseconds(self, moments: list[datetime]) -> Numbers:
        seconds = [(moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).timestamp() for moment in moments]
        return np.array(seconds, np.float64) * 1e3

    def epochs(self, given: Numbers) -> Numbers:
        ms = np.where(np.isnan(given), math.nan, UNREADABLE)
        for per_second in (1, 1_000, 1_000_000):
            fits = (given >= _FIRST_SECOND * per_second) & (given < _LAST_SECOND * per_second)
            ms[fits] = given[fits] * 1000 if per_second == 1 else given[fits] / (per_second // 1000)
        return ms

    def spelled(self, value: object) -> float:
        try:
            return float(self._milliseconds([self.parse(str(value).strip())])[0])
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

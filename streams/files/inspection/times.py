"""Finds the event's time where the usual names give none, or only the day."""

import re

import numpy as np

from geosim.streams.files.dates import FileTimes
from geosim.streams.files.inspection.sample import Sample, mostly
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.naming import choosing, plans
from geosim.streams.wall.reading.naming.lookalikes import words
from geosim.streams.wall.reading.naming.names import IGNORED, Naming, parsed

_TIME_NAME = re.compile(r"\b(time|timestamp|datetime|date|ts|dt|ds|day|epoch|utc|at$)\b|(time|stamp)$|^\d+$")
_NOT_THE_EVENTS_TIME = re.compile(
    r"birth|dob|expir|sign ?up|regist|install|first|\bend|zone|process|ingest|load|insert|updat|modif|export"
)
_DAY_NAME = re.compile(r"(event|log|visit|activity|partition|local|utc)? ?(date|dt|ds|day)")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def time_columns(sample: Sample, found: plans.Plan, naming: Naming) -> list[str]:
    """Where the usual names give no time of day: the columns that have a name and values like the event's time."""
    usual = found.chosen.get("ts")
    if "ts" in naming.mapped or "date" in found.chosen or (usual is not None and not _are_days(sample.given(usual))):
        return []
    passed = {*found.chosen.values(), *choosing.mapped_positions(IGNORED, sample.names, naming)}
    named = {
        name: sample.given(at)
        for at, name in enumerate(sample.names)
        if at not in passed
        and _is_named_like_a_time(name)
        and not plans.is_in_openrtb_object(parsed(name, naming.envelope))
    }
    timed = [name for name, given in named.items() if not _are_days(given) and _are_times(given)]
    days = [name for name, given in named.items() if _are_days(given) and _DAY_NAME.fullmatch(words(name))]
    return [name for name in timed if "utc" in name.lower()] or timed or (days if usual is None else [])


def hour_beside_day(sample: Sample, found: plans.Plan) -> dict[str, str]:
    """The mapping that reads a column `hour` together with a time that is only a day."""
    day, hours = found.chosen.get("ts"), fields.positions(sample.names, "hour")
    if day is None or found.request or "date" in found.chosen or not hours or not _are_days(sample.given(day)):
        return {}
    are_hours = all(text.isdecimal() and len(text) <= 2 for text in sample.given(hours[0]))
    return {"date": sample.names[day], "ts": sample.names[hours[0]]} if are_hours else {}


def _is_named_like_a_time(name: str) -> bool:
    """In a file with no header, any column may be the time."""
    return bool(_TIME_NAME.search(words(name))) and not _NOT_THE_EVENTS_TIME.search(words(name))


def _are_days(given: list[str]) -> bool:
    return mostly(_ISO_DAY.fullmatch, given)


def _are_times(given: list[str]) -> bool:
    """The order of day and month is settled later, from the whole file."""
    readings = [FileTimes("UTC", None, day_first).column(given) for day_first in (True, False)]
    return 2 * int(np.isfinite(np.fmax(*readings)).sum()) > len(given)

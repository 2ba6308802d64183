"""Flat sightings as event columns, from the columns of a table or from JSON objects."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Mask
from geosim.streams.wall.columns.events import Events, connection
from geosim.streams.wall.columns.positions import FROM_DEVICE, Positions, position_source
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import UNREADABLE, Numbers, blanks, is_null, numbers, object_array, per_value
from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.fields import HASHED_AND_COOKIE_IDS, IDS, INCIDENTAL, POSITION, field_of, keys_of
from geosim.streams.wall.reading.signals import STRINGS, flat_findings
from geosim.streams.wall.rules import ids, privacy
from geosim.streams.wall.rules.device_types import device_kind
from geosim.streams.wall.rules.devices import are_usual_ids, devices

Columns = Mapping[str, Any]
"""By `fields.key`: an array of Python values, or of floats for a numeric field. The TEXT fields hold only strings."""
SPANS, CODED = (*IDS, "ip", "ipv6", *STRINGS), ("place", "exchange", "publisher", "devicetype")
"""These may be `Texts` instead, and these `Coded`. A place or a publisher may be either."""
TEXT = {*SPANS, *CODED, *INCIDENTAL}
_GROUPING = re.compile(r"(?<=\d)[,'\s](?=\d{3}(?!\d))")


def flat_events(columns: Columns, time: Numbers, malformed: Mask, vendor: int | None) -> Events:
    rows = len(time)
    findings = flat_findings(columns, rows, consent_strings(vendor))
    texts = {field: Texts.of(columns[field]) for field in ("ip", "ipv6") if field in columns}
    coded = {field: Coded.of(columns[field]) for field in ("exchange", "devicetype") if field in columns}
    events = Events(
        flat=True,
        malformed=malformed,
        permission=privacy.permissions(findings),
        device=_devices(columns, rows),
        time=time,
        ip=texts.get("ip"),
        ipv6=texts.get("ipv6"),
        exchange=coded.get("exchange"),
        publisher=Texts.of(columns["publisher"]) if "publisher" in columns else None,
    )
    if "place" in columns:
        events.place = _places(columns["place"])
    if columns.keys() & POSITION:
        events.positions = _positions(columns, rows)
    if "city" in columns:
        parts = [columns.get(name, blanks(rows)) for name in ("city", "state", "country")]
        events.areas = lambda some: list(zip(*(map(str, part[some].tolist()) for part in parts), strict=True))
    if "devicetype" in columns:
        events.device_kind = coded["devicetype"].each(device_kind, np.uint8)
    if "connectiontype" in columns:
        events.connection = per_value(connection, columns["connectiontype"], np.uint8)
    if "test" in columns:
        events.test = per_value(privacy.is_set, columns["test"], bool)
    if "count" in columns:
        events.count = _tidied(columns["count"], lambda text: _GROUPING.sub("", text))
    return events


def _devices(columns: Columns, rows: int) -> Texts:
    """The first usable id of each row. As in a request, no other id stands in for one that was zeroed."""
    keys = [key for field in IDS for key in keys_of(field, columns)]
    if keys == ["device_id"]:
        return devices(Texts.of(columns["device_id"]))
    found, is_withheld = Texts.blank(rows), np.zeros(rows, bool)
    for key in keys:
        field, given = field_of(key), Texts.of(columns[key])
        is_open = ~found.given & given.given
        if field in HASHED_AND_COOKIE_IDS:
            is_open &= ~is_withheld
            usable = Texts.of([ids.canonical_device(f"{field}:{text}") or "" for text in given[is_open].tolist()])
        else:
            usable = devices(given[is_open], ids.uuid_id if field == "adid" else ids.canonical_device)
            unusable = is_open.nonzero()[0][~usable.given]
            is_withheld[unusable] |= per_value(ids.is_zeroed, given[unusable].tolist(), bool)
        found = found.replaced(is_open, usable)
    return found


def _positions(columns: Columns, rows: int) -> Positions:
    absent = np.full(rows, np.nan)
    source = np.full(rows, FROM_DEVICE, np.uint8)
    if "geo_type" in columns or "ipservice" in columns:
        pairs = zip(columns.get("geo_type", blanks(rows)), columns.get("ipservice", blanks(rows)), strict=True)
        source = per_value(lambda pair: position_source(*pair), list(pairs), np.uint8)
    return Positions(
        lat=degrees(columns.get("lat", absent)),
        lon=degrees(columns.get("lon", absent)),
        source=source,
        accuracy=_tidied(columns.get("accuracy", absent), _plain_number),
        age=_tidied(columns.get("lastfix", absent), _plain_number),
    )


def _plain_number(text: str) -> str:
    """Without the marks between thousands, and with a decimal point for a decimal comma."""
    return _GROUPING.sub("", text).replace(",", ".")


def columns_of(rows: Sequence[dict[str, Any]]) -> tuple[dict[str, NDArray[Any]], Mask]:
    """The columns of JSON objects whose keys are `fields.key`s, and which objects have an impossible shape."""
    malformed = np.zeros(len(rows), bool)
    return {
        key: column_of(field_of(key), [row.get(key) for row in rows], malformed) for key in set().union(*rows)
    }, malformed


def column_of(field: str, values: list[Any], malformed: Mask) -> NDArray[np.object_]:
    """A field's column from any Python values. Rows of an impossible shape are marked in `malformed`."""
    fit = {str} if field in TEXT else {str, int, float, bool, type(None)}
    if not set(map(type, values)) <= fit:
        for at, value in enumerate(values):
            if type(value) not in fit:
                text = _text(field, value)
                if field in INCIDENTAL:
                    text = text or ""
                # Coordinates may never be read, so the rules decide whether theirs matters.
                values[at] = "unreadable" if text is None else text
                malformed[at] |= text is None and field not in POSITION
    return object_array(values)


def time_values(columns: Columns, rows: int) -> NDArray[Any]:
    """The `ts` column, joined to a `date` column where it holds only an hour or a time of day."""
    times: NDArray[Any] = columns.get("ts", blanks(rows))
    if "date" not in columns:
        return times
    return object_array(
        [date if is_null(time) else _on_date(date, time) for date, time in zip(columns["date"], times, strict=True)]
    )


def _on_date(date: object, time: object) -> object:
    if re.fullmatch(r"\d\d?", str(time)):
        return f"{date} {time}:00"
    return f"{date} {time}" if re.match(r"\s*\d\d?:\d", str(time)) else time


def _text(field: str, value: object) -> str | None:
    if value is None or value != value:  # a data frame's NaN
        return ""
    if field in STRINGS and isinstance(value, bool | float):
        return str(value)
    if isinstance(value, list):
        return str(value) if field in privacy.LISTS else None
    whole = type(value) is int or (isinstance(value, float) and value.is_integer() and abs(value) < 2**53)
    return f"{value:.0f}" if whole and isinstance(value, float) else str(value) if whole else None


def _places(column: Any) -> Texts:
    if isinstance(column, Coded):
        return _places(column.values)[column.codes]
    texts = Texts.of(column)
    others = (texts.given & ~are_usual_ids(texts)).nonzero()[0]
    return texts.replaced(others, Texts.of([ids.place_id(text) or "" for text in texts[others].tolist()]))


def degrees(values: NDArray[Any]) -> Numbers:
    """Degrees have no thousands, so a comma can only be the decimal mark."""
    return _tidied(values, lambda text: text.replace(",", ".").replace("\u2212", "-"))


def _tidied(values: NDArray[Any], tidy: Callable[[str], str]) -> Numbers:
    result = numbers(values)
    if (odd := result == UNREADABLE).any():
        result = result.copy()
        result[odd] = numbers([tidy(str(value)) for value in values[odd]])
    return result

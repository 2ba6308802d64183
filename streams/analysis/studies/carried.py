"""The fields that events carry beyond those the wall reads. Ids, addresses and consent are only seen to be there."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.files.json_events import JsonEvents
from geosim.streams.files.source import Source
from geosim.streams.files.tables.table import Table
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import Memo
from geosim.streams.wall.reading import fields, framing
from geosim.streams.wall.reading.naming.flattening import Flattener, json_in
from geosim.streams.wall.reading.naming.names import parsed, split

# Each field's places in a bid request, and the columns that hold it in flat events: the wall's own fields, or names.
_FIELDS = {
    "time": ("ts", "ts date"),
    "dimensions": (
        "imp.banner.w imp.banner.format imp.video.w item.spec.placement.display.w",
        "width w slot_width ad_size dims",
    ),
    "ifa": ("device.ifa", "device_id"),
    "device_type": ("device.devicetype device.type", "device_type"),
    "os": ("device.os", "os device_os platform"),
    "user_agent": ("device.ua device.sua", "user_agent ua device_ua"),
    "categories": ("app.cat site.cat", "categories category cat iab_cats app_category site_category"),
    "area": ("device.geo.city device.geo.region device.geo.country", "city state country"),
    "lat": ("device.geo.lat", "lat"),
    "lon": ("device.geo.lon", "lon"),
    "geo_source": ("device.geo.type", "geo_type"),
    "referrer": ("site.ref", "referrer referer ref"),
    "url": ("site.page", "url page page_url"),
    "ip": ("device.ip device.ipv6", "ip ipv6"),
    "connection_type": ("device.connectiontype device.contype", "connectiontype"),
}
_PATHS = [[path.split(".") for path in paths.split()] for paths, _ in _FIELDS.values()]
_decode = msgspec.json.Decoder(float_hook=float).decode


class Carried(NamedTuple):
    lines: Ints
    """An entry for each event, as the wall numbers them."""
    values: dict[str, Sequence[Any]]
    """By field. One that is not there may be left out."""


def carried(source: Source) -> Iterator[Carried]:
    """Reads a source again, after the wall has."""
    if isinstance(reader := source.format, Table):
        return _from_table(reader)
    assert isinstance(reader, JsonEvents)
    return _from_json(reader)


def _from_table(table: Table) -> Iterator[Carried]:
    if table.has_requests:
        columns = _request_columns(table.header, table.naming.envelope, table.chosen)
    else:
        columns = _columns(table.header, table.chosen)
    table.chosen |= {f"column {at}": at for some in columns.values() for at in some}
    for block in table.blocks():
        values: dict[str, Sequence[Any]] = {}
        for field, some in columns.items():
            first, *others = (block.columns[f"column {at}"].to_pylist() for at in some)
            for other in others:
                first = [mine or theirs for mine, theirs in zip(first, other, strict=True)]
            values[field] = first
        yield Carried(block.lines, values)


def _from_json(file: JsonEvents) -> Iterator[Carried]:
    flattener = Flattener(file.events.naming, every_name=True)

    def flat_paths(shape: tuple[tuple[str, ...], tuple[tuple[str, str], ...]]) -> list[list[list[str]]]:
        names, read = shape
        columns = _columns(names, {key: names.index(name) for key, name in read if name in names})
        return [[[names[at]] for at in columns.get(field, ())] for field in _FIELDS]

    def row(event: dict[str, Any], flat: Memo[Any, list[list[list[str]]]]) -> list[Any]:
        read = {}
        with suppress(GeosimError):
            values, plan = file.events.values(event)
            read = {key: list(values)[at] for key, at in plan.chosen.items()}
            if plan.request or not read:
                inner = _unwrapped(event, file.events.naming.envelope)
                inner |= {"ts": values[read["ts"]]} if "ts" in read else {}
                return [_first(inner, some) for some in _PATHS]
        values = flattener.flatten(event)
        return [_first(values, some) for some in flat[tuple(values), tuple(read.items())]]

    for lines, texts in file.documents.records(whole=True):
        flat, numbers, rows = Memo(flat_paths), [], []
        for line, text in zip(lines.tolist(), texts.encoded(), strict=True):
            for event in (event for record in _events(text) for event in file.events.split(record)):
                numbers.append(line)
                rows.append(row(event, flat))
        if rows:
            yield Carried(np.array(numbers, np.int64), dict(zip(_FIELDS, zip(*rows, strict=True), strict=True)))


def _request_columns(names: Sequence[str], envelope: str | None, read: Mapping[str, int]) -> dict[str, list[int]]:
    """The positions of each field among the dotted names of a table of requests."""
    spelled = {parsed(name, envelope).plain: at for at, name in enumerate(names)}
    found = {
        field: [at for path in paths.split() if (at := spelled.get(fields.plain(path))) is not None]
        for field, (paths, _) in _FIELDS.items()
    }
    return {field: some for field, some in found.items() if some} | ({"time": [read["ts"]]} if "ts" in read else {})


def _columns(names: Sequence[str], read: Mapping[str, int]) -> dict[str, list[int]]:
    """The positions of each field among a flat event's names, given those that the wall reads."""
    spelled = {fields.plain(name): at for at, name in enumerate(names)}
    found = {
        field: [
            read.get(name) if name in (*fields.FIELDS, "date") else spelled.get(fields.plain(name))
            for name in usual.split()
        ]
        for field, (_, usual) in _FIELDS.items()
    }
    return {field: there for field, some in found.items() if (there := [at for at in some if at is not None])}


def _events(text: bytes) -> list[dict[str, Any]]:
    """An object for each event that the wall finds in a record, empty if it cannot be read."""
    whole = _object(text)
    return [whole] if whole is not None else [_object(piece) or {} for piece in framing.split(text)]


def _object(text: bytes) -> dict[str, Any] | None:
    try:
        value = _decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _unwrapped(event: dict[str, Any], envelope: str | None) -> dict[str, Any]:
    for key in split(envelope or ""):
        event = inner if isinstance(inner := json_in(event.get(key)), dict) else event
    layer = event
    while isinstance(inner := layer.get("request") or layer.get("openrtb") or layer.get("context"), dict):
        layer, event = inner, inner | event
    return event


def _first(event: dict[str, Any], paths: list[list[str]]) -> Any:
    """The value at the first path that has one. A path goes through the first element of a list."""
    for path in paths:
        value: Any = event
        for name in path:
            if type(value) is list and value:
                value = value[0]
            value = value.get(name) if type(value) is dict else None
        if value or value == 0:
            return value if type(value) in (str, int, float) else "present"
    return None

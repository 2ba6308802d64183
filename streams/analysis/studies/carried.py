"""The fields that events carry beyond those the wall reads. Ids, addresses and consent are only seen to be there."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.files.documents import JsonFile
from geosim.streams.files.source import Source
from geosim.streams.files.tables import Table
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import Memo
from geosim.streams.wall.reading import fields, framing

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
    assert isinstance(reader, JsonFile)
    return _from_json(reader)


def _from_table(table: Table) -> Iterator[Carried]:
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


def _from_json(file: JsonFile) -> Iterator[Carried]:
    def flat_paths(layout: tuple[tuple[str, ...], tuple[tuple[str, str], ...]]) -> list[list[list[str]]]:
        keys, read = layout
        columns = _columns(keys, {field: keys.index(key) for field, key in read})
        return [[[keys[at]] for at in columns.get(field, ())] for field in _FIELDS]

    for lines, texts in file.records(whole=True):
        flat, numbers, rows = Memo(flat_paths), [], []
        for line, text in zip(lines.tolist(), texts.encoded(), strict=True):
            for event in _events(text):
                try:
                    layout = file.decoder.layout(event)
                except GeosimError:
                    layout = []
                paths = _PATHS if layout is None else flat[tuple(event), tuple(layout)]
                inner = _unwrapped(event) if layout is None else event
                numbers.append(line)
                rows.append([_first(inner, some) for some in paths])
        if rows:
            yield Carried(np.array(numbers, np.int64), dict(zip(_FIELDS, zip(*rows, strict=True), strict=True)))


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


def _unwrapped(event: dict[str, Any]) -> dict[str, Any]:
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

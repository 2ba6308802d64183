"""The fields that `geosim study traffic` reports on, many of which the wall has no use for.

The wall's own readers find the events and give their values dotted names. This only picks among those names.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.files.json_events import JsonEvents
from geosim.streams.files.source import Source
from geosim.streams.files.tables.table import Table
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import Memo
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.decoding import JsonDecoder
from geosim.streams.wall.reading.naming import plans
from geosim.streams.wall.reading.naming.flattening import Flattener
from geosim.streams.wall.reading.naming.names import Naming, parsed

# Each field's places in a bid request, and the columns that hold it in flat events: the wall's own fields, or names.
_FIELDS = {
    "time": ("ts", "ts date"),
    "dimensions": (
        "imp.banner.w imp.banner.format imp.video.w item.spec.placement.display.w",
        "width w slot_width ad_size dims",
    ),
    "ifa": ("device.ifa", "device_id"),
    "device_type": ("device.devicetype device.type", "devicetype"),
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
_LISTS_OF_SLOTS = ("imp", "item")


class ReportedFields(NamedTuple):
    lines: Ints
    """An entry for each event, as the wall numbers them."""
    values: dict[str, Sequence[Any]]
    """By field. One that is not there may be left out."""


def reported_fields(source: Source) -> Iterator[ReportedFields]:
    """Reads a source again, after the wall has."""
    if isinstance(reader := source.format, Table):
        return _from_table(reader)
    assert isinstance(reader, JsonEvents)
    return _from_json(reader)


def _from_table(table: Table) -> Iterator[ReportedFields]:
    columns = _columns(table.header, table.naming, table.chosen)
    table.chosen |= {f"column {at}": at for some in columns.values() for at in some}
    for block in table.blocks():
        values: dict[str, Sequence[Any]] = {}
        for field, some in columns.items():
            rows = zip(*(block.columns[f"column {at}"].to_pylist() for at in some), strict=True)
            values[field] = list(map(_first_given, rows))
        yield ReportedFields(block.lines, values)


def _from_json(file: JsonEvents) -> Iterator[ReportedFields]:
    naming, decoder = file.events.naming, JsonDecoder(file.events)
    flattener = Flattener(naming, every_name=True)

    def columns_of(names: tuple[str, ...]) -> list[list[int]]:
        read = {}
        with suppress(GeosimError):
            read = plans.plan(names, naming).chosen
        columns = _columns(names, naming, read)
        return [columns.get(field, []) for field in _FIELDS]

    for lines, texts in file.documents.records(whole=True):
        known_columns, numbers, rows = Memo(columns_of), [], []
        for line, text in zip(lines.tolist(), texts.encoded(), strict=True):
            for event in decoder.as_dicts(text):
                named = _with_first_slot(flattener, flattener.flatten(event))
                values = list(named.values())
                numbers.append(line)
                rows.append([_first_given([values[at] for at in some]) for some in known_columns[tuple(named)]])
        if rows:
            yield ReportedFields(np.array(numbers, np.int64), dict(zip(_FIELDS, zip(*rows, strict=True), strict=True)))


def _with_first_slot(flattener: Flattener, named: dict[str, Any]) -> dict[str, Any]:
    """Adds the values of a request's first ad slot, which stands in a list."""
    lists = [name for name, value in named.items() if type(value) is list and value and name.endswith(_LISTS_OF_SLOTS)]
    return named | flattener.flatten({name: named[name][0] for name in lists})


def _columns(names: Sequence[str], naming: Naming, read: Mapping[str, int]) -> dict[str, list[int]]:
    """The positions of each field among an event's dotted names. `read` has those that the wall reads, by its field."""
    positions: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        parts = [fields.plain(part) for part in parsed(name, naming.envelope).inner if not part.isdigit()]
        for size in range(min(len(parts), 2), len(parts) + 1):  # `device.sua.model` shows that there is a `device.sua`.
            positions.setdefault("".join(parts[:size]), []).append(at)
    columns = {}
    for field, (paths, flat_names) in _FIELDS.items():
        found = [at for path in paths.split() for at in positions.get(fields.plain(path), ())]
        for name in flat_names.split():
            if name in read:
                found.append(read[name])
            elif name not in fields.FIELDS:
                found += positions.get(fields.plain(name), ())
        if found:
            columns[field] = found
    return columns


def _first_given(values: Sequence[Any]) -> Any:
    for value in values:
        if value or value == 0:
            return value if type(value) in (str, int, float) else "present"
    return None

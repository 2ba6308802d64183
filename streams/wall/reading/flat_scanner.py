"""Reads flat JSON events many times faster than the decoder, and leaves every other record to it.

Flat events may name their fields in many ways, so the keys to look for are learnt from those that the decoder has read.
Records with the same keys in the same order have one shape. The decoder sees one record of each shape, with each value
replaced by its own path, and so tells which path is which field.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import Mask
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.reading.cells import Cells, CellScanner, Field
from geosim.streams.wall.reading.compiled import syntax
from geosim.streams.wall.reading.compiled.scanning import NO_CODE
from geosim.streams.wall.reading.decoding import JsonDecoder
from geosim.streams.wall.reading.fields import field_of, plain
from geosim.streams.wall.reading.flat import SPANS, Columns, column_of
from geosim.streams.wall.reading.naming.events import NamedEvents
from geosim.streams.wall.reading.naming.paths import OBJECTS

_USUAL_KEY = re.compile(r"[\w -]{1,40}", re.ASCII)
_MARK = "path:"
_DEEPEST = 3
_LONGEST_VALUE = 4000
"""Python refuses to read much longer numbers."""
_VALUE = syntax.ANY & ~syntax.OBJECT
_STRING = syntax.PLAIN | syntax.NULL
_NUMBER = syntax.INTEGER | syntax.DECIMAL | syntax.NULL

_decode = msgspec.json.Decoder(float_hook=float).decode


class FlatEvents(NamedTuple):
    columns: Columns
    malformed: Mask


class FlatScanner:
    def __init__(self, named: NamedEvents) -> None:
        self._named, self._decoder = named, JsonDecoder(named)
        self._fields: dict[str, Field] = {}
        self._scanner: CellScanner | None = None
        self._shapes: dict[int, dict[str, str] | None] = {}
        """By code: the path of each `fields.key`, or None if the shape is left to the decoder."""

    def learn_keys(self, records: Iterable[bytes]) -> None:
        """From some records that hold one flat event each."""
        known = len(self._fields)
        for text in records:
            with suppress(ValueError, RecursionError):
                if isinstance(event := _decode(text), dict):
                    fields = {field.path: field for field in _fields(event, "")} | self._fields
                    self._fields = fields if len(fields) < syntax.MOST_FIELDS else self._fields
        if len(self._fields) > known:
            self._restart()

    def read(self, records: Texts) -> tuple[Mask, FlatEvents]:
        """Which records are flat events of a known shape, and those."""
        if self._scanner is None:
            return np.zeros(len(records), bool), FlatEvents({}, np.zeros(0, bool))
        codes, cells = self._scanner.scan(records)
        codes[self._may_hide_keys(cells)] = NO_CODE
        distinct, first, shape_of_row = np.unique(codes, return_index=True, return_inverse=True)
        shapes = list(map(self._shape, distinct.tolist(), records[first].encoded()))
        if self._scanner.code_table.is_half_full:
            self._restart()

        taken = np.array([shape is not None for shape in shapes], bool)[shape_of_row]
        cells, shape_of_row = cells[taken], shape_of_row[taken]
        malformed = np.zeros(len(shape_of_row), bool)
        columns = {}
        for key in {key for shape in shapes for key in shape or ()}:
            paths = Coded(shape_of_row, [shape and shape.get(key) for shape in shapes])
            columns[key] = _column(field_of(key), cells.picked(key, paths), key, malformed)
        return taken, FlatEvents(columns, malformed)

    def _restart(self) -> None:
        self._scanner = CellScanner(sorted(self._fields.values()), by_shape=True)
        self._shapes = {}

    def _may_hide_keys(self, cells: Cells) -> Mask:
        """Whether some value is an object where none was expected, or a string that may hold one."""
        hides = np.zeros(len(cells), bool)
        for field in self._fields.values():
            if field.is_column:
                raw = cells.raw(field.path)
                first, second = raw.windows(2).T
                starts_an_object = (first == ord("{")) | (second == ord("{")) & (first == ord('"'))
                hides |= raw.given & (starts_an_object | (second == ord("\\")) | (raw.size > _LONGEST_VALUE))
        return hides

    def _shape(self, code: int, text: bytes) -> dict[str, str] | None:
        if code != NO_CODE and code not in self._shapes:
            self._shapes[code] = self._paths(_marked(_value(text), ""))
        return self._shapes.get(code)

    def _paths(self, marked: dict[str, Any]) -> dict[str, str] | None:
        [event] = self._decoder.decode([msgspec.json.encode(marked)]).events
        if not isinstance(event, dict) or "date" in event or self._named.values(marked)[1].unread:
            return (
                None  # A date beside a time, and unread keys that look like privacy signals, are read by their values.
            )
        paths = {key: str(mark).removeprefix(_MARK) for key, mark in event.items() if str(mark).startswith(_MARK)}
        return paths if len(paths) == len(event) and self._fields.keys() >= set(paths.values()) else None


def _fields(members: dict[str, Any], prefix: str) -> Iterator[Field]:
    for key, value in members.items():
        if not _USUAL_KEY.fullmatch(key):
            continue
        if not isinstance(value, dict):
            # Under a name such as `user`, null could change how other keys are read.
            yield Field(prefix + key, _VALUE & ~syntax.NULL if plain(key) in OBJECTS else _VALUE, is_column=True)
        elif prefix.count(".") < _DEEPEST:
            yield Field(prefix + key, syntax.OBJECT)
            yield from _fields(value, f"{prefix}{key}.")


def _marked(members: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {
        key: _marked(value, f"{prefix}{key}.") if isinstance(value, dict) else _MARK + prefix + key
        for key, value in members.items()
    }


def _column(field: str, cells: Cells, key: str, malformed: Mask) -> Any:
    """One field's cells, as `flat_events` takes them."""
    if field in (*SPANS, "publisher", "place") and cells.are_all(key, _STRING):
        return cells.strings(key)
    if field in ("ts", "lat", "lon") and cells.are_all(key, _NUMBER | _STRING):
        return cells.values(key)
    distinct = Coded.of(cells.raw(key).encoded())
    is_impossible = np.zeros(len(distinct.values), bool)
    values = column_of(field, [_value(text or b"null") for text in distinct.values], is_impossible)
    malformed |= is_impossible[distinct.codes]
    return values[distinct.codes]


def _value(text: bytes) -> Any:
    return _decode(text.decode(errors="replace"))

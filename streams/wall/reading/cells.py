"""Runs the compiled scan over records, by a plan of their fields, and gives what it copied out as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Column, Ints, Mask
from geosim.streams.wall.columns.texts import Bytes, Coded, Rows, Texts
from geosim.streams.wall.columns.values import object_array
from geosim.streams.wall.reading.compiled import scanning, syntax
from geosim.streams.wall.reading.compiled.machine import LANES
from geosim.streams.wall.reading.compiled.scanning import KIND_BITS, SIZE_BITS


class Field(NamedTuple):
    path: str
    """Keys with dots between. An object comes before its members."""
    kinds: int
    """The kinds of value that it may have. A record with any other is given up."""
    is_column: bool = False
    is_in_code: bool = False
    is_layer: bool = False
    """Its members count as the record's own."""


class RequestCells(Protocol):
    """What the scanner of requests reads of `Cells`. A table has the same in its own columns."""

    def __getitem__(self, keep: Mask, /) -> Self: ...
    def has_any(self, path: str) -> bool: ...
    def is_of(self, path: str, kinds: int) -> Mask: ...
    def raw(self, path: str) -> Texts: ...
    def has_key(self, path: str, key: bytes) -> Mask: ...
    def strings(self, path: str) -> Texts: ...
    def values(self, path: str) -> Column: ...


class TableRecords(Protocol):
    """Records that are stored as columns."""

    def __getitem__(self, rows: Ints, /) -> Texts:
        """Some of them as JSON."""

    def encoded(self) -> list[bytes]:
        """All of them as JSON."""

    def scanned_by(self, scanner: "CellScanner") -> tuple[Ints, RequestCells]:
        """What the scanner would give for all of them as JSON."""


@dataclass(frozen=True, slots=True)
class Cells:
    """A column of JSON values for each of a plan's paths."""

    _columns: dict[str, int]
    _cells: Ints
    _data: Bytes

    def __getitem__(self, rows: Rows) -> "Cells":
        return Cells(self._columns, np.ascontiguousarray(self._cells[:, rows]), self._data)

    def __len__(self) -> int:
        return int(self._cells.shape[1])

    def picked(self, name: str, paths: Coded) -> "Cells":
        """One new column, which has in each row the cell at that row's path, if that is not None."""
        column = paths.each(lambda path: self._columns.get(path, -1), np.int64)
        return Cells({name: 0}, (self._cells[column, np.arange(len(self))] * (column >= 0))[np.newaxis], self._data)

    def are_all(self, path: str, kinds: int) -> bool:
        """Whether each value that is there is of these kinds."""
        return not self.is_of(path, syntax.ANY & ~kinds).any()

    def has_any(self, path: str) -> bool:
        return bool(self._cells[self._columns[path]].any())

    def is_of(self, path: str, kinds: int) -> Mask:
        found: Mask = self._cells[self._columns[path]] & kinds != 0
        return found

    def raw(self, path: str) -> Texts:
        """The JSON text."""
        spans = self._cells[self._columns[path]] >> KIND_BITS
        return Texts(self._data, spans >> SIZE_BITS, spans & (1 << SIZE_BITS) - 1)

    def has_key(self, path: str, key: bytes) -> Mask:
        """Whether a value may have a key, which is given in its quotes, at any depth."""
        return self.raw(path).containing(key)

    def strings(self, path: str) -> Texts:
        """The plain strings, without their quotes. Any other value is absent."""
        raw = self.raw(path)
        return Texts(self._data, raw.start + 1, (raw.size - 2) * self.is_of(path, syntax.PLAIN))

    def values(self, path: str) -> Column:
        """Floats, with NaN for absent, if all values are whole numbers; or else what a decoder would give."""
        raw, whole = self.raw(path), np.empty(len(self), np.int64)
        scanning.whole_numbers(raw.data, raw.start, raw.size, whole)
        is_whole = (whole >= 0) & (whole < 2**53)
        others = self.is_of(path, syntax.ANY & ~syntax.NULL) & ~is_whole
        if not others.any():
            return np.where(is_whole, whole, np.nan)
        values: NDArray[Any] = np.full(len(whole), None)
        values[is_whole] = whole[is_whole]
        values[others] = object_array(msgspec.json.decode(b"[%b]" % b",".join(raw[others].encoded())))
        return values


class CellScanner:
    """Making the first one loads the machine code, or after an installation compiles it."""

    def __init__(self, fields: Sequence[Field], by_shape: bool = False) -> None:
        """With `by_shape`, a record may have no other keys, and its code tells which it has, in which order."""
        if len(fields) >= syntax.MOST_FIELDS:
            raise ValueError("too many fields")
        self.fields = {field.path: field for field in fields}
        columns = [field.path for field in fields if field.is_column]
        self.columns = {path: number for number, path in enumerate(columns)}
        self._plan = _plan(fields, self.columns)
        self._by_shape = by_shape
        self._slots = syntax.slots_of(self._plan)
        self._buffers = scanning.Buffers.empty()
        self.code_table = scanning.CodeTable.empty()

    @property
    def tables(self) -> tuple[Ints, NDArray[np.int8], scanning.CodeTable, scanning.Buffers]:
        """The first arguments of `scanning.scan`."""
        return self._plan, self._slots, self.code_table, self._buffers

    def scan(self, records: Texts) -> tuple[Ints, Cells]:
        """Each record's code, which is NO_CODE if it was given up, and the cells of all."""
        codes = np.empty(len(records), np.int64)
        cells = np.zeros((len(self.columns), len(records)), np.int64)
        out = np.empty(records.size.sum() + LANES, np.uint8)
        spans = np.ascontiguousarray(records.start), np.ascontiguousarray(records.size)
        used = scanning.scan(*self.tables, self._by_shape, records.data, *spans, codes, cells, out)
        return codes, Cells(self.columns, cells, out[: used + LANES])


def _plan(fields: Sequence[Field], columns: dict[str, int]) -> Ints:
    """The table that `syntax.walk` takes."""
    rows = {"": 0} | {field.path: row for row, field in enumerate(fields, 1)}
    plan = np.zeros((len(rows), syntax.NAME + syntax.NAME_WORDS), np.int64)
    for row, field in enumerate(fields, 1):
        parent, _, name = field.path.rpartition(".")
        plan[row, syntax.KINDS] = field.kinds
        plan[row, syntax.PARENT] = rows[parent]
        plan[row, syntax.INSIDE] = 0 if field.is_layer else row
        plan[row, syntax.SIZE] = len(name)
        plan[row, syntax.COLUMN] = columns.get(field.path, scanning.IN_CODE if field.is_in_code else scanning.UNUSED)
        plan[row, syntax.NAME :] = np.frombuffer(name.encode().ljust(8 * syntax.NAME_WORDS, b"\0"), "<i8")
    return plan

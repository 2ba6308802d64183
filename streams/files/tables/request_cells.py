"""Gives the scanner what it would copy out of a table's requests, straight from the table's columns.

Rows that are alike in the fields of the scanner's codes form a group. Only the first of each is written as JSON.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geosim.scoring.arrays import Ints, Mask
from geosim.streams.files.tables import cells
from geosim.streams.files.tables.arrays import TEXT, filled, floats, int_array, spans
from geosim.streams.files.tables.json_writer import json_values
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import Numbers
from geosim.streams.wall.reading.cells import Field
from geosim.streams.wall.reading.compiled import syntax
from geosim.streams.wall.reading.layers import WRAPPERS
from geosim.streams.wall.reading.naming import paths


class ColumnCells:
    """What `Cells` is for scanned JSON."""

    def __init__(self, columns: Mapping[str, pa.Array], rows: int) -> None:
        self._columns, self._rows = columns, rows

    def __getitem__(self, keep: Mask) -> "ColumnCells":
        rows = int_array(keep.nonzero()[0])
        return ColumnCells({path: column.take(rows) for path, column in self._columns.items()}, len(rows))

    def has_any(self, path: str) -> bool:
        return path in self._columns

    def is_of(self, path: str, kinds: int) -> Mask:
        """An object is there if any value in it is."""
        found = np.zeros(self._rows, bool)
        for name, column in self._columns.items():
            if (name == path and kinds & _kind(column)) or (name.startswith(f"{path}.") and kinds & syntax.OBJECT):
                found |= np.from_dlpack(column.is_valid().cast(pa.uint8())).astype(bool)
        return found

    def raw(self, path: str) -> Texts:
        if path not in self._columns:
            return Texts.blank(self._rows)
        return spans(json_values(tuple(path.split(".")), self._columns[path]))

    def has_key(self, path: str, key: bytes) -> Mask:
        """A list of structs says by its type which keys it has, so it is seldom written."""
        kind = self._columns[path].type
        if cells.is_list(kind) and pa.types.is_struct(kind.value_type) and key.strip(b'"').decode() not in str(kind):
            return np.zeros(self._rows, bool)
        written = json_values(tuple(path.split(".")), self._columns[path])
        return spans(pc.replace_substring(written, f"{key.decode()}:null", "")).containing(key)

    def strings(self, path: str) -> Texts:
        column = self._columns.get(path)
        return spans(filled(column)) if column is not None and cells.is_text(column) else Texts.blank(self._rows)

    def values(self, path: str) -> Numbers:
        column = self._columns.get(path)
        return np.full(self._rows, np.nan) if column is None else floats(column.cast(pa.float64(), safe=False))


def cells_and_groups(
    columns: Mapping[paths.Path, pa.Array], rows: int, plan: Mapping[str, Field]
) -> tuple[ColumnCells, Ints] | None:
    """Each row's group is a number. None if the columns do not lie as the scanner's plan has them."""
    by_path, groups = {}, np.zeros(rows, np.int64)
    for path, column in columns.items():
        name = _without_layers(path)
        field = plan.get(name) or _field_around(name, plan)
        if field is None or name in by_path or paths.is_object(path) or not field.kinds & _kind(column):
            return None
        by_path[name] = column
        if field.is_in_code:
            groups = _refined(groups, column if not pa.types.is_nested(column.type) else json_values(path, column))
    return ColumnCells(by_path, rows), groups


def _field_around(name: str, plan: Mapping[str, Field]) -> Field | None:
    """The field that is read whole, as `app.publisher` is for `app.publisher.id`, unless it is copied out."""
    whole = (field for field in plan.values() if field.kinds == syntax.ANY and not field.is_column)
    return next((field for field in whole if name.startswith(f"{field.path}.")), None)


def _without_layers(path: paths.Path) -> str:
    while len(path) > 1 and path[0] in WRAPPERS:
        path = path[1:]
    return ".".join(path)


def _kind(column: pa.Array) -> int:
    return (
        syntax.PLAIN if cells.is_text(column) else syntax.INTEGER if pa.types.is_integer(column.type) else syntax.OTHER
    )


def _refined(groups: Ints, column: pa.Array) -> Ints:
    """Groups whose rows are alike in one more column."""
    coded = (column.cast(TEXT) if cells.is_text(column) else column).dictionary_encode(null_encoding="encode")
    if groups.max(initial=0) >= 2**31:  # They are numbered anew, so that the product below cannot overflow.
        groups = np.unique(groups, return_inverse=True)[1]
    return groups * len(coded.dictionary) + np.from_dlpack(coded.indices).astype(np.int64)

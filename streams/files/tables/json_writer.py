"""Writes Arrow columns as JSON, with no Python object for each row."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geosim.streams.files.tables import cells
from geosim.streams.files.tables.arrays import TEXT, filled, floats, int_array, nulled, spans, text_array, text_scalar
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import Memo, is_null
from geosim.streams.wall.reading.naming import paths

Piece: TypeAlias = str | pa.Array
"""JSON text that all rows share, or each row's own."""

_JSON_OBJECT = r'^\s*\{\s*["}]'


def json_texts(columns: Mapping[paths.Path, pa.Array], rows: int) -> Texts:
    """A null is written as "" or null, and either is absent to the wall."""
    given = {path: column for path, column in columns.items() if column.null_count < rows}
    tree = paths.nested({path: tuple(_cell(path, column)) for path, column in given.items()})
    return spans(_joined(list(_node(tree)), rows))


def json_values(path: paths.Path, column: pa.Array) -> pa.LargeStringArray:
    return _joined(list(_cell(path, column)), len(column))


def _node(node: Any) -> Iterator[Piece]:
    if isinstance(node, dict):
        yield "{"
        for number, (key, child) in enumerate(node.items()):
            yield f"{',' if number else ''}{_json(key)}:"
            yield from _node(child)
        yield "}"
    elif isinstance(node, list):
        yield "["
        for number, child in enumerate(node):
            yield "," if number else ""
            yield from _node(child)
        yield "]"
    else:
        yield from node


def _cell(path: paths.Path, column: pa.Array) -> Iterator[Piece]:
    if not (cells.is_text(column) and paths.may_hold_json(path)):
        yield from _value(column)
        return
    text = column.cast(TEXT)
    if paths.is_object(path) and pc.all(pc.match_substring_regex(text, _JSON_OBJECT)).as_py():
        yield filled(text, "null")
    elif paths.is_object(path) or pc.any(pc.match_substring_regex(text, r"^\s*[\[{]")).as_py():
        written: Memo[str, str] = Memo(lambda cell: "null" if is_null(cell) else _json(cells.object_in(cell)))
        yield text_array(list(map(written.__getitem__, text.to_pylist())))
    else:
        yield from _value(text)


def _value(column: pa.Array) -> Iterator[Piece]:
    kind = (column := cells.plain(column)).type
    if pa.types.is_struct(kind):
        members = zip(kind, column.flatten(), strict=True)
        yield from _node({member.name: tuple(_value(child)) for member, child in members})
    elif cells.is_list(kind):
        yield from _list(column)
    elif pa.types.is_floating(kind):
        yield filled(nulled(column, pc.is_nan(column)), "null")
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        yield filled(column, "null")
    elif pa.types.is_map(kind):
        yield text_array([text or "null" for text in cells.texts(column)])
    else:
        text = column.cast(TEXT) if cells.is_text(column) else text_array(cells.texts(column))
        yield from ('"', _escaped(text), '"')


def _list(column: pa.Array) -> Iterator[Piece]:
    """A null list is written as an empty one."""
    elements = column.flatten()
    sizes = np.nan_to_num(floats(column.value_lengths().cast(pa.float64())))
    offsets = int_array(np.append(0, sizes.cumsum()))
    lists = pa.LargeListArray.from_arrays(offsets, _joined(list(_value(elements)), len(elements)))
    yield from ("[", pc.binary_join(lists, text_scalar(",")), "]")


def _escaped(text: pa.Array) -> pa.Array:
    data = spans(text).data
    if data.min(initial=ord(" ")) >= ord(" ") and not (data == ord('"')).any() and not (data == ord("\\")).any():
        return text
    return text_array([_json(value or "")[1:-1] for value in text.to_pylist()])


def _joined(pieces: list[Piece], rows: int) -> pa.Array:
    merged: list[Piece] = [""]
    for piece in pieces:
        if isinstance(piece, str) and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    parts = [text_scalar(piece) if isinstance(piece, str) else piece for piece in merged]
    if len(parts) == 1:
        return pa.repeat(parts[0], rows)
    return pc.binary_join_element_wise(*parts, text_scalar(""), null_handling="replace")


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

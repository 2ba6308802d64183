"""Arrow columns as the wall takes them."""

import ast
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from geosim.scoring.arrays import Mask
from geosim.streams.files.dates import FileTimes
from geosim.streams.files.tables.arrays import TEXT, filled, floats, nulled, spans, text_array, text_scalar, uuid_texts
from geosim.streams.files.tables.rows import Block
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import NULLS, Numbers, object_array
from geosim.streams.wall.reading.flat import CODED, SPANS, column_of, time_values
from geosim.streams.wall.reading.naming.flattening import json_in
from geosim.streams.wall.rules import limits
from geosim.streams.wall.rules.times import dated

_NULL_WORDS = text_array({case(word) for word in NULLS for case in (str.lower, str.upper, str.title)})
_encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)).encode


def wall_column(field: str, column: pa.Array, malformed: Mask) -> NDArray[Any] | Texts | Coded:
    """`values`, with no Python object for each row where the wall can do without."""
    column = plain(column)
    if field in SPANS + CODED and (is_text(column) or pa.types.is_integer(column.type)):
        text = filled(column)
        if field in SPANS:
            return spans(text)
        coded = text.dictionary_encode()
        return Coded(np.from_dlpack(coded.indices).astype(np.int64), coded.dictionary.to_pylist())
    return values(field, column, malformed)


def values(field: str, column: pa.Array, malformed: Mask) -> NDArray[Any]:
    """A Python value for each row, or floats for a numeric field."""
    column = plain(column)
    if field in ("lat", "lon", "count") and (numbers := cast(column, pa.float64())) is not None:
        return floats(numbers)
    if not pa.types.is_floating(column.type) and (text := cast(column, TEXT)) is not None:
        return object_array(filled(text).to_pylist())
    return column_of(field, column.to_pylist(), malformed)


def plain(column: pa.Array) -> pa.Array:
    """The same values with no dictionary or extension type around them, and with UUIDs as text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column, pa.ExtensionArray):
        is_json = column.type.extension_name == "arrow.json"
        column = _unquoted(column.storage) if is_json else column.storage
    if "_view" in str(column.type):  # polars has these, and few of Arrow's functions take them.
        column = column.cast(_without_views(column.type))
    return uuid_texts(column) if column.type == pa.binary(16) else column


def _without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([member.with_type(_without_views(member.type)) for member in kind])
    if is_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    return {pa.string_view(): TEXT, pa.binary_view(): pa.large_binary()}.get(kind, kind)


def _unquoted(column: pa.Array) -> pa.Array:
    """A column of JSON values, as DuckDB writes one of mixed types, with each string as the text that it stands for."""
    if not pc.any(pc.and_(pc.starts_with(column, '"'), pc.match_substring(column, "\\"))).as_py():
        return pc.ascii_trim(column, '"')
    values = (json_in(f"[{text}]") for text in filled(column, "null").to_pylist())
    return text_array(["" if value[0] is None else text_of(value[0]) for value in values])


def with_nulls(column: pa.Array) -> pa.Array:
    """The same with a null for each word that stands for one."""
    return nulled(column, pc.is_in(column, _NULL_WORDS.cast(column.type))) if is_text(column) else column


def without_zeros(column: pa.Array) -> pa.Array:
    """The same with a null for each 0."""
    text = cast(plain(column), TEXT)
    if text is None or not pc.any(zeros := pc.equal(text, text_scalar("0"))).as_py():
        return column
    return nulled(text, zeros)


def texts(column: pa.Array) -> list[str]:
    """Any column as text, with "" for none. Maps, structs and lists are JSON."""
    column = plain(column)
    if not pa.types.is_floating(column.type) and (text := cast(column, TEXT)) is not None:
        return list(filled(text).to_pylist())
    return ["" if value is None else text_of(value) for value in column.to_pylist(maps_as_pydicts="lossy")]


def text_of(value: object) -> str:
    if isinstance(value, dict | list):
        return _encode(value).decode()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def object_in(text: str) -> Any:
    """What a cell holds as JSON, or as pandas prints a dict or a list. Any other cell is its text."""
    value = json_in(text)
    if value is text and text.startswith(("{'", "[{'", "['")) and len(text) <= limits.EVENT_BYTES:
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return json_in(text_of(ast.literal_eval(text)))
    return value


def cast(column: pa.Array, to: pa.DataType) -> pa.Array | None:
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        column[:8].cast(to)  # failing is slow, so it is better done on a few values
        return column.cast(to)
    return None


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string(), pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_instant(column: pa.Array) -> bool:
    return bool(pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))


def given_times(block: Block, rows: int) -> NDArray[Any]:
    """The times of a block's first rows, as they are written."""
    halves = block.columns.keys() & {"ts", "date"}
    return time_values({half: values(half, block.columns[half][:rows], block.malformed) for half in halves}, rows)


def epoch_times(block: Block, times: FileTimes) -> Numbers:
    """Arrow converts a column that is all numbers or all ISO 8601; the rest is read value by value."""
    if "ts" not in block.columns:
        return np.full(len(block.lines), np.nan)
    column = plain(block.columns["ts"])
    instants = column if is_instant(column) else None
    if instants is None and times.format is None and "date" not in block.columns:
        if (numbers := cast(column, pa.float64())) is not None:
            return times.column(floats(numbers))
        instants = cast(column, pa.timestamp("us", "UTC"))
        if instants is None and str(times.zone) == "UTC":
            instants = cast(column, pa.timestamp("us"))
    if instants is None:
        return times.column(given_times(block, len(column)))
    zone = getattr(instants.type, "tz", None)
    instants = instants.cast(pa.timestamp("ms", zone), safe=False)
    if zone is None and str(times.zone) != "UTC":
        instants = pc.assume_timezone(instants, str(times.zone), ambiguous="earliest", nonexistent="latest")
    return dated(floats(instants.cast(pa.int64()).cast(pa.float64(), safe=False)))

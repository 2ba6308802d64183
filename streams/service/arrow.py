"""Answers as Arrow tables, which pandas, polars and DuckDB take as they are."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import inspect

from geosim.streams.model import answers, campaign_answers
from geosim.streams.runtime.errors import GeosimError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ROWS_IN = {
    answers.ForgetReceipt: "devices",
    answers.DeviceExport: "locations",
    campaign_answers.Members: "members",
    campaign_answers.Explanation: "locations",
}
"""Answers that are mainly one list, and its field."""
_PLAIN = {
    inspect.StrType: pa.string(),
    inspect.IntType: pa.int64(),
    inspect.FloatType: pa.float64(),
    inspect.BoolType: pa.bool_(),
}


def to_arrow(answer: msgspec.Struct | Sequence[msgspec.Struct]) -> pa.Table:
    """An answer, or a list of answers of one kind, as a table.

    Neighbours give a row for each link, as `graph` does. An audience, an explanation, an export and an
    erasure's receipt give a row for each entry of their list. Any other answer is one row.
    """
    listed = list(answer) if isinstance(answer, list | tuple) else [answer]
    kind = type(listed[0]) if listed else answers.Neighbours
    if not issubclass(kind, msgspec.Struct) or any(type(one) is not kind for one in listed):
        raise GeosimError("to_arrow takes one of geosim's answers, or a list of answers of one kind.")
    table = table_of(listed, kind)
    if kind is answers.Neighbours:
        links = _entries(table["neighbours"]).rename_columns({"device": "neighbour"})
        return links.add_column(0, "device", table["device"].take(pc.list_parent_indices(table["neighbours"])))
    return _entries(table[_ROWS_IN[kind]]) if kind in _ROWS_IN else table


def to_sparse(links: pa.Table) -> "tuple[csr_array[Any], list[str]]":
    """A square scipy matrix of the links' strengths, and the key of each of its rows and columns."""
    from scipy.sparse import csr_array

    keys = pa.chunked_array(links["device"].chunks + links["neighbour"].chunks, pa.string()).unique().sort()
    row, column = (pc.index_in(links[end], keys).to_numpy() for end in ("device", "neighbour"))
    return csr_array((links["strength"].to_numpy(), (row, column)), shape=(len(keys), len(keys))), keys.to_pylist()


def table_of(rows: Sequence[Any], kind: type[msgspec.Struct]) -> pa.Table:
    """A column for each field. The types come from the class, so a table with no rows has them too."""
    schema = pa.schema(_arrow_type(inspect.type_info(kind)))
    return pa.Table.from_batches(
        (pa.RecordBatch.from_pylist(msgspec.to_builtins(some), schema) for some in slices(rows)), schema
    )


def slices(rows: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Rows take several times their size while they are converted, so they go a slice at a time."""
    return (rows[start : start + 50_000] for start in range(0, len(rows), 50_000))


def _entries(lists: pa.ChunkedArray) -> pa.Table:
    return pa.Table.from_struct_array(lists.combine_chunks().flatten())


def _arrow_type(kind: inspect.Type) -> pa.DataType:
    match kind:
        case inspect.StructType():
            return pa.struct({field.encode_name: _arrow_type(field.type) for field in kind.fields})
        case inspect.CollectionType():
            return pa.list_(_arrow_type(kind.item_type))
        case inspect.TupleType():
            return pa.list_(_arrow_type(kind.item_types[0]))
        case inspect.DictType():
            return pa.map_(_arrow_type(kind.key_type), _arrow_type(kind.value_type))
        case inspect.UnionType():  # Only ever a type or None.
            return _arrow_type(kind.types[0])
    return _PLAIN.get(type(kind), pa.string())

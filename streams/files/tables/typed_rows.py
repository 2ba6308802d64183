"""Parquet, ORC and Arrow files and data frames, whose rows are numbered from 1."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import mmh3
import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geosim.streams.files.content import Content
from geosim.streams.files.tables import cells
from geosim.streams.files.tables.rows import BLOCK_ROWS, PEEKED_ROWS, Block, Rows
from geosim.streams.runtime.errors import GeosimError

Batches = Callable[[list[str], int], Iterable[pa.RecordBatch]]
"""Reads at least the columns with some dotted names, so many rows at a time if it can."""


class TypedRows(Rows):
    def __init__(self, name: str, schema: pa.Schema, count: int | None, batches: Batches) -> None:
        leaves = list(_leaves(schema))
        super().__init__(name, [name for name, _ in leaves], count)
        self._peeked_names = [name for name, kind in leaves if not cells.is_list(kind)]
        self._batches = batches
        self.progress = 0.0

    def peek(self, position: int) -> Sequence[str]:
        rows, columns = self._peeked
        column = columns.get(self.names[position])
        return [""] * rows if column is None else cells.texts(column)

    @cached_property
    def _peeked(self) -> tuple[int, dict[str, pa.Array]]:
        return next(self._flat_batches(self._peeked_names, PEEKED_ROWS), (0, {}))

    def read(self, wanted: Mapping[str, int], whole: bool) -> Iterator[Block]:
        done = 0
        for rows, columns in self._flat_batches([self.names[at] for at in wanted.values()], BLOCK_ROWS):
            done += rows
            if whole:
                self.progress = done / self.count if self.count else None
            by_key = {key: columns[self.names[at]] for key, at in wanted.items()}
            yield Block(np.arange(done - rows, done) + 1, by_key, np.zeros(rows, bool))

    def _flat_batches(self, names: list[str], most_rows: int) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        with _reading(self.name):
            for batch in self._batches(list(dict.fromkeys(names)), most_rows):
                for start in range(0, batch.num_rows, most_rows):
                    part = batch.slice(start, most_rows)
                    yield part.num_rows, dict(_leaf_columns(part.schema.names, part.columns))


class FrameRows(TypedRows):
    def __init__(self, frame: Any, name: str = "the data frame") -> None:
        self._table = _arrow(frame)
        super().__init__(name, self._table.schema, self._table.num_rows, self._slices)

    def _slices(self, names: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        table = self._table.select(_top_level(self._table.column_names, names))
        for start in range(0, table.num_rows, rows):
            yield from table.slice(start, rows).combine_chunks().to_batches()

    @cached_property
    def identity(self) -> str:
        """A hash of the values as text, so it does not depend on how they lie in memory."""
        digest = mmh3.mmh3_x64_128()
        for name, column in zip(self._table.column_names, self._table.columns, strict=True):
            digest.update(f"{name}\0{len(column)}\0".encode())
            for start in range(0, len(column), BLOCK_ROWS):
                part = column.slice(start, BLOCK_ROWS).combine_chunks()
                try:
                    texts = part.cast(pa.large_string()).fill_null("\1")
                    whole = pa.LargeListArray.from_arrays([0, len(texts)], texts)
                    digest.update(pc.binary_join(whole, pa.scalar("\0", texts.type))[0].as_buffer())
                except pa.ArrowException:
                    digest.update(repr(part.to_pylist()).encode())
        return digest.digest().hex()


def file_rows(content: Content) -> TypedRows:
    with _reading(content.name):
        source = content.seekable()
        if content.head.startswith(b"PAR1"):
            return _parquet_rows(content.name, source)
        if content.head.startswith(b"ORC"):
            return _orc_rows(content.name, source)
        return _arrow_rows(content.name, source, is_stream=not content.head.startswith(b"ARROW1"))


def _parquet_rows(name: str, source: Any) -> TypedRows:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
    return TypedRows(
        name, file.schema_arrow, file.metadata.num_rows, lambda names, rows: file.iter_batches(rows, columns=names)
    )


def _orc_rows(name: str, source: Any) -> TypedRows:
    import pyarrow.orc

    file = pyarrow.orc.ORCFile(source)

    def stripes(names: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        columns = [file.schema.names[at] for at in _top_level(file.schema.names, names)]
        return (file.read_stripe(stripe, columns) for stripe in range(file.nstripes))

    return TypedRows(name, file.schema, file.nrows, stripes)


def _arrow_rows(name: str, source: Any, is_stream: bool) -> TypedRows:
    if is_stream:

        def from_the_start(*_: object) -> Any:
            if hasattr(source, "seek"):
                source.seek(0)
            return pa.ipc.open_stream(source)

        return TypedRows(name, from_the_start().schema, None, from_the_start)
    file = pa.ipc.open_file(source)
    return TypedRows(name, file.schema, None, lambda *_: map(file.get_batch, range(file.num_record_batches)))


def json_rows(content: Content) -> FrameRows:
    """An array of objects, or one a line, read whole."""
    try:
        documents = msgspec.json.Decoder(list[dict[str, Any]] | dict[str, Any]).decode_lines(b"".join(content.blocks()))
    except (ValueError, RecursionError):
        raise GeosimError(f"{content.name} is not valid JSON with an object for each row.") from None
    rows = [row for document in documents for row in (document if isinstance(document, list) else [document])]
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = {key: pa.array([None if row.get(key) is None else str(row[key]) for row in rows], "str") for key in keys}
    return FrameRows(pa.table(columns), content.name)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError):
        raise GeosimError(f"Cannot read {name}: the file is damaged or cut short.") from None


def _leaves(members: Iterable[pa.Field], prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    for member in members:
        if pa.types.is_struct(member.type):
            yield from _leaves(member.type, f"{prefix}{member.name}.")
        else:
            yield prefix + member.name, member.type


def _leaf_columns(names: Iterable[str], columns: Iterable[pa.Array]) -> Iterator[tuple[str, pa.Array]]:
    for name, column in zip(names, columns, strict=True):
        if pa.types.is_struct(column.type):
            yield from _leaf_columns((f"{name}.{member.name}" for member in column.type), column.flatten())
        else:
            yield name, column


def _top_level(columns: Sequence[str], names: list[str]) -> list[int]:
    """The positions of the columns that hold some dotted names."""
    return [at for at, column in enumerate(columns) if any(f"{name}.".startswith(f"{column}.") for name in names)]


def _arrow(frame: Any) -> pa.Table:
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):  # pandas, whose columns may mix types
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        return pa.table([_series(series) for _, series in frame.items()], [str(name) for name in frame.columns])
    try:
        table = frame if isinstance(frame, pa.Table) else pa.table(frame)  # That imports pandas if it is there.
    except (TypeError, ValueError, pa.ArrowException):
        raise GeosimError("Expected a pandas, polars or pyarrow data frame.") from None
    # Arrow cannot join some empty chunks to others.
    return pa.Table.from_batches([batch for batch in table.to_batches() if batch.num_rows], table.schema)


def _series(series: Any) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        texts = [cells.text_of(value).encode(errors="replace") for value in series]
        return pa.array(texts, pa.string(), mask=series.isna().to_numpy())

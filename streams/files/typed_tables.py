"""Parquet files and data frames, whose rows are numbered from 1."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import mmh3
import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geosim.streams.files.content import Content
from geosim.streams.files.layout import Layout
from geosim.streams.files.tables import BLOCK_ROWS, Block, Table
from geosim.streams.runtime.errors import GeosimError


class _Typed(Table):
    def _numbered(self, batches: Iterable[pa.RecordBatch], names: list[str], total: int) -> Iterator[Block]:
        done = 0
        for batch in batches:
            rows = batch.num_rows
            columns = {field: batch[names[at]] for field, at in self.chosen.items()}
            done += rows
            self.progress = done / max(total, 1)
            if rows:
                yield Block(np.arange(done - rows, done) + 1, columns, np.zeros(rows, bool))

    def sample(self) -> Block | None:
        first = next(self.blocks(), None)
        self.progress = 0.0
        return first


class ParquetTable(_Typed):
    def __init__(self, content: Content, layout: Layout) -> None:
        import pyarrow.parquet

        self.name = content.name
        # Parquet is read from its end, so a pipe or an outer compression has to be taken in whole.
        source = content.path if content.is_plain else pa.BufferReader(b"".join(content.blocks()))
        with self._reading():
            self._file = pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        super().__init__(content.name, self._file.schema_arrow.names, layout)

    def blocks(self) -> Iterator[Block]:
        names = self._file.schema_arrow.names
        with self._reading():
            batches = self._file.iter_batches(BLOCK_ROWS, columns=list({names[at] for at in self.chosen.values()}))
            yield from self._numbered(batches, names, self._file.metadata.num_rows)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError):
            raise GeosimError(f"Cannot read {self.name}: the Parquet file is damaged or cut short.") from None


class FrameTable(_Typed):
    def __init__(self, frame: Any, layout: Layout, name: str = "the data frame") -> None:
        self._table = _arrow(frame)
        super().__init__(name, self._table.column_names, layout)

    def blocks(self) -> Iterator[Block]:
        starts = range(0, self._table.num_rows, BLOCK_ROWS)
        batches = (self._table.slice(start, BLOCK_ROWS).combine_chunks().to_batches()[0] for start in starts)
        return self._numbered(batches, self._table.column_names, self._table.num_rows)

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


def json_table(content: Content, layout: Layout) -> FrameTable:
    """An array of objects, or one a line, read whole."""
    try:
        documents = msgspec.json.Decoder(list[dict[str, Any]] | dict[str, Any]).decode_lines(b"".join(content.blocks()))
    except (ValueError, RecursionError):
        raise GeosimError(f"{content.name} is not valid JSON with an object for each row.") from None
    rows = [row for document in documents for row in (document if isinstance(document, list) else [document])]
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = {key: pa.array([None if row.get(key) is None else str(row[key]) for row in rows], "str") for key in keys}
    return FrameTable(pa.table(columns), layout, content.name)


def _arrow(frame: Any) -> pa.Table:
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):  # pandas, whose columns may mix types
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        return pa.table([_series(series) for _, series in frame.items()], [str(name) for name in frame.columns])
    try:
        table = pa.table(frame)
    except (TypeError, ValueError, pa.ArrowException):
        raise GeosimError("Expected a pandas, polars or pyarrow data frame.") from None
    # Arrow cannot join some empty chunks to others.
    return pa.Table.from_batches([batch for batch in table.to_batches() if batch.num_rows], table.schema)


def _series(series: Any) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        texts = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in series]
        return pa.array([text.encode(errors="replace") for text in texts], pa.string(), mask=series.isna().to_numpy())

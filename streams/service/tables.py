"""Arrow tables on their way out: as Parquet or CSV files, a part at a time, and as bytes in an answer."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from geosim.scoring.arrays import Column, Keys
from geosim.scoring.kinds import KIND_LABELS, DeviceKinds
from geosim.streams.model.household_answers import HouseholdMember
from geosim.streams.runtime.errors import GeosimError

LINKS = pa.schema({"device": pa.string(), "neighbour": pa.string(), "strength": pa.float64(), "shared": pa.int64()})
LINKS_WITH_KINDS = LINKS.append(pa.field("kind", pa.string()))
HOUSEHOLDS = pa.schema({"device": pa.string(), "household": pa.string(), "kind": pa.string()})

_KEY_DIGITS = 16
_FORMULA = r"^([=+\-@])"


def checked_path(path: Path) -> Path:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise GeosimError("The file to write must end in .csv or .parquet.")
    if not path.parent.is_dir():
        raise GeosimError(f"There is no folder {path.parent} to write {path.name} in.")
    return path


@contextmanager
def table_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], object]]:
    """Gives the function that appends rows. The file gets its name once it is whole, so no job reads half of it."""
    draft = checked_path(path).with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            if path.suffix.lower() == ".csv":
                file.write(csv_header(schema))
                yield lambda table: file.write(csv_rows(table))
            else:
                with pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=False) as writer:
                    yield writer.write_table
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def csv_header(schema: pa.Schema) -> bytes:
    return ",".join(schema.names).encode() + b"\n"


def csv_rows(table: pa.Table) -> bytes:
    cells = pa.table(list(map(_csv_cells, table.columns)), table.column_names)
    text = pa.BufferOutputStream()
    try:
        pyarrow.csv.write_csv(cells, text, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
    except pa.ArrowInvalid:  # Some cell holds a comma, a quote or a line break.
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(cells, text, pyarrow.csv.WriteOptions(include_header=False))
    return bytes(text.getvalue())


def formula_count(column: pa.ChunkedArray) -> int:
    """How many of these texts get a leading apostrophe in CSV."""
    return int(pc.sum(pc.match_substring_regex(column, _FORMULA), min_count=0).as_py())


def to_stream(table: pa.Table) -> bytes:
    """Arrow's IPC stream format."""
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write(table)
    return bytes(stream.getvalue())


def read_stream(stream: bytes) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


def household_table(members: Sequence[HouseholdMember]) -> pa.Table:
    return pa.table([list(map(attrgetter(name), members)) for name in HOUSEHOLDS.names], schema=HOUSEHOLDS)


def key_column(keys: Keys) -> pa.Array:
    """Keys as 16 hex digits, with no Python object for each."""
    digits = pa.py_buffer(keys.astype(">u8").tobytes().hex().encode())
    return pa.Array.from_buffers(pa.binary(_KEY_DIGITS), len(keys), [None, digits]).cast(pa.string())


def kind_column(kinds: DeviceKinds) -> pa.Array:
    """Null where the kind is not known."""
    names = pa.py_buffer("".join(label or "" for label in KIND_LABELS).encode())
    offsets = pa.py_buffer(np.cumsum([0, *(len(label or "") for label in KIND_LABELS)], dtype=np.int32))
    known = pa.py_buffer(np.packbits([label is not None for label in KIND_LABELS], bitorder="little"))
    return pa.Array.from_buffers(pa.string(), len(KIND_LABELS), [known, offsets, names]).take(number_column(kinds))


def number_column(numbers: Column) -> pa.Array:
    """`pa.array` would import pandas where that is installed, which takes longer than most exports."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, pa.py_buffer(numbers.copy())])


def _csv_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_string(column.type) and formula_count(column):
        # A raw id is whatever a sender wrote, and a spreadsheet would run one that starts like a formula.
        return pc.replace_substring_regex(column, _FORMULA, r"'\1")
    if pa.types.is_floating(column.type):
        # A reader that met 1 in the first rows would take the column for whole numbers.
        return pc.replace_substring_regex(column.cast(pa.string()), r"^(-?\d+)$", r"\1.0")
    return column

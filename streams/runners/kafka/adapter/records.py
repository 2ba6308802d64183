"""The records of a fetch: one at a time as aiokafka makes them, or as columns for the wall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any

import numpy as np
from aiokafka import codec
from aiokafka.record.memory_records import MemoryRecords

from geosim.scoring.arrays import Ints
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Bytes, Coded, Texts
from geosim.streams.wall.reading.reader import Records

_HEADER_BYTES = 61
_SMALLEST_RECORD_BYTES = 7
_CODEC, APPEND_TIME = 7, 8

Batch = tuple[int, int, int, int, int, int]
"""Its start and end in the fetch, attributes (-1 in a format before Kafka 0.11), base offset, time and records."""

_INFLATE = {1: codec.gzip_decode, 2: codec.snappy_decode, 3: codec.lz4_decode, 4: codec.zstd_decode}
_INFLATED_AT_ONCE = 4 << 20


@dataclass(frozen=True, repr=False)
class Batches:
    data: Bytes = field(default_factory=lambda: np.frombuffer(b"", np.uint8))
    batches: Sequence[Batch] = ()
    position: int = 0
    """The first batch may have records before this, which are left out."""

    def __iter__(self) -> Iterator[Any]:
        for start, end, *_ in self.batches:
            for record in MemoryRecords(self.data[start:end].tobytes()).next_batch():
                if record.offset >= self.position:
                    yield record

    def columns(self) -> Iterator[Records]:
        """Compressed batches are inflated a few at a time."""
        if not self.batches:
            return
        table = np.fromiter(chain.from_iterable(self.batches), np.int64).reshape(-1, 6)
        if (table[:, 2] < 0).any():
            for old, batches in groupby(self.batches, lambda batch: batch[2] < 0):
                alike = Batches(self.data, list(batches), self.position)
                yield from [_listed(list(alike))] if old else alike.columns()
            return
        table[:, 0] += _HEADER_BYTES
        if not (table[:, 2] & _CODEC).any():
            yield self._columns(self.data, table)
            return
        parts: list[bytes] = []
        size = 0
        for row, (start, end, attributes) in enumerate(table[:, :3].tolist(), 1):
            parts.append(_INFLATE.get(attributes & _CODEC, bytes)(self.data[start:end].tobytes()))
            size += len(parts[-1])
            if size >= _INFLATED_AT_ONCE or row == len(table):
                some, inflated = table[row - len(parts) : row], Texts.of_bytes(parts)
                some[:, 0], some[:, 1] = inflated.start, inflated.start + inflated.size
                yield self._columns(inflated.data, some)
                parts, size = [], 0

    def _columns(self, buffer: Bytes, table: Ints) -> Records:
        from geosim.streams.wall.reading.compiled.batches import split

        starts, ends, counts = table[:, 0].copy(), table[:, 1].copy(), table[:, 5].copy()
        # The counts decide how much is allocated, so they are checked first.
        counts_fit = ((counts >= 0) & (counts * _SMALLEST_RECORD_BYTES <= ends - starts)).all()
        found = np.zeros((6, counts.sum() if counts_fit else 0), np.int64)
        if not (counts_fit and split(buffer, starts, ends, counts, found)):
            raise GeosimError(f"Kafka sent a record batch that cannot be read, at or after offset {table[0, 3]}.")
        found[0] += table[:, 3].repeat(counts)
        found[1] = table[:, 4].repeat(counts) + found[1] * (table[:, 2] & APPEND_TIME == 0).repeat(counts)
        offset, time, *spans = found[:, found[0].searchsorted(self.position) :]
        senders = Texts(buffer, *spans[2:])
        named = Coded.of(senders.encoded()) if senders.size.any() else Coded.same(b"", len(offset))
        return Records(
            Texts(buffer, *spans[:2]), offset, time, named.mapped(lambda name: name.decode(errors="replace"))
        )


def prepare() -> None:
    """Loads the machine code that `columns` needs, so that no fetch waits for it."""
    empty = Batches()
    empty._columns(empty.data, np.empty((0, 6), np.int64))


def _listed(records: list[Any]) -> Records:
    """Of the old format, which has no headers."""
    offset, time = np.array([(one.offset, one.timestamp or -1) for one in records], np.int64).reshape(-1, 2).T
    return Records(Texts.of_bytes([one.value or b"" for one in records]), offset, time, Coded.same("", len(records)))

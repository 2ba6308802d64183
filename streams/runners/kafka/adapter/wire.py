"""Finds the committed record batches in a fetch, which aiokafka would do a record at a time."""

import struct
from collections.abc import Sequence

import google_crc32c
import numpy as np
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.memory_records import MemoryRecords

from geosim.streams.model.frames import NO_EPOCH
from geosim.streams.runners.kafka.adapter.records import APPEND_TIME, Batch, Batches
from geosim.streams.runtime.errors import GeosimError

MOST_RECORDS = 20_000
"""Unpacking stops after the batch that passes this, which bounds the work that one compressed fetch makes."""

_PREFIX, _REST = struct.Struct(">qiibI").unpack_from, struct.Struct(">hiqqq6xi").unpack_from
_TRANSACTIONAL, _CONTROL = 16, 32
_LENGTH_FROM, _CHECKED_FROM = 12, 21
_LEAST_LENGTH, _LEAST_OLD_LENGTH = 49, 14


def unpack(
    fetched: bytes | memoryview, position: int, aborted: Sequence[tuple[int, int]] | None
) -> tuple[Batches, int, int, int]:
    """The committed records of a fetch from `position` on, the position after them, their last timestamp and epoch.

    This gives what aiokafka's `PartitionRecords` gives, but makes nothing for a record until it is asked to.
    It stops where the leader epoch changes. `aborted` has each aborted transaction's producer and first offset.
    """
    data = np.frombuffer(fetched, np.uint8)
    wanted: list[Batch] = []
    upcoming = sorted(aborted or (), key=lambda transaction: -transaction[1])
    aborting = set()
    end, stop, written, epoch = position, 0, 0, NO_EPOCH
    while end - position < MOST_RECORDS and stop + _CHECKED_FROM <= len(data):
        start, (base, length, batch_epoch, magic, checksum) = stop, _PREFIX(fetched, stop)
        if length < (_LEAST_LENGTH if magic == 2 else _LEAST_OLD_LENGTH):
            raise GeosimError(f"Kafka sent a record batch that is shorter than its header, at offset {end}.")
        if (stop := start + _LENGTH_FROM + length) > len(data):
            break
        batch_epoch = batch_epoch if magic == 2 else NO_EPOCH
        if end > position and batch_epoch != epoch:
            break
        epoch = batch_epoch
        # aiokafka's own checksum is done in software, at a tenth of the speed.
        if not (
            google_crc32c.value(data[start + _CHECKED_FROM : stop]) == checksum
            if magic == 2
            else MemoryRecords(data[start:stop].tobytes()).next_batch().validate_crc()
        ):
            raise GeosimError(f"Kafka sent a record batch with a wrong checksum, at offset {end}.")
        if magic != 2:
            wanted.append((start, stop, -1, base, 0, 0))
            end = max(end, base + 1)
            continue
        attributes, last, first_time, last_time, producer, records = _REST(fetched, start + _CHECKED_FROM)
        end = max(end, base + last + 1)
        if attributes & (_TRANSACTIONAL | _CONTROL):
            while upcoming and upcoming[-1][1] <= base:
                aborting.add(upcoming.pop()[0])
            if attributes & _CONTROL:
                markers = MemoryRecords(data[start:stop].tobytes()).next_batch()
                if any(ControlRecord.parse(marker.key) == ABORT_MARKER for marker in markers):
                    aborting.discard(producer)
                continue
            if producer in aborting:
                continue
        wanted.append((start, stop, attributes, base, last_time if attributes & APPEND_TIME else first_time, records))
        written = last_time
    return Batches(data, wanted, position), end, written, epoch

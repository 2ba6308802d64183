"""Two pieces of Kafka's protocol that aiokafka lacks or makes slow: topic ids, and unpacking a fetch."""

import struct
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain
from typing import Any

import google_crc32c
from aiokafka.protocol import types
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.memory_records import MemoryRecords

from streams.errors import GeosimError

MOST_RECORDS = 20_000
"""Unpacking stops after the batch that passes this, which bounds the work that one compressed fetch makes."""

_BATCH_HEADER = struct.Struct(">8xi4xbI").unpack_from
_LENGTH_FROM, _CHECKED_FROM = 12, 21


class _Uuid:
    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> bytes:
        return data.read(16)


def _structs(**fields: Any) -> Any:
    return types.CompactArray(*fields.items(), ("tags", types.TaggedFields))


_TEXT, _NODES = types.CompactString("utf-8"), types.CompactArray(types.Int32)


class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = types.Schema(
        ("throttle_ms", types.Int32),
        ("brokers", _structs(node=types.Int32, host=_TEXT, port=types.Int32, rack=_TEXT)),
        ("cluster", _TEXT),
        ("controller", types.Int32),
        (
            "topics",
            _structs(
                error=types.Int16,
                name=_TEXT,
                id=_Uuid,
                internal=types.Boolean,
                partitions=_structs(
                    error=types.Int16,
                    number=types.Int32,
                    leader=types.Int32,
                    epoch=types.Int32,
                    replicas=_NODES,
                    in_sync=_NODES,
                    offline=_NODES,
                ),
                operations=types.Int32,
            ),
        ),
    )


class _MetadataStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION = 3, 10, True
    RESPONSE_TYPE = _MetadataResponse
    SCHEMA = types.Schema(
        ("topics", _structs(id=_Uuid, name=_TEXT)),
        ("create_topics", types.Boolean),
        ("cluster_operations", types.Boolean),
        ("topic_operations", types.Boolean),
        ("tags", types.TaggedFields),
    )


class MetadataRequest(Request[_MetadataStruct]):  # type: ignore[misc]
    """Version 10 (Kafka 2.8) is the first to give topic ids, which tell a remade topic from the old one."""

    API_KEY = 3

    def __init__(self, topics: Sequence[str]) -> None:
        self._topics = topics

    def build(self, version: Any) -> Any:
        return version([(bytes(16), topic, {}) for topic in self._topics], False, False, False, {})


def unpack(data: bytes, position: int, aborted: Sequence[tuple[int, int]] | None) -> tuple[Iterator[Any], int, int]:
    """The committed records of a fetch from `position` on, the position after them, and their last timestamp.

    This gives what aiokafka's `PartitionRecords` gives, without building a dataclass for each record. A record
    is made only when it is reached, so that it can be used while it is still in the processor's cache.
    `aborted` has each aborted transaction's producer and first offset.
    """
    wanted: deque[Iterable[Any]] = deque()
    upcoming = sorted(aborted or (), key=lambda transaction: -transaction[1])
    aborting = set()
    batches, end, at, written = MemoryRecords(data), position, 0, 0
    while batches.has_next() and end - position < MOST_RECORDS:
        batch = batches.next_batch()
        length, magic, checksum = _BATCH_HEADER(data, at)
        checked, at = at + _CHECKED_FROM, at + _LENGTH_FROM + length
        # aiokafka's own checksum is done in software, at a tenth of the speed.
        if not (google_crc32c.value(data[checked:at]) == checksum if magic == 2 else batch.validate_crc()):
            raise GeosimError(f"Kafka sent a record batch with a wrong checksum, at offset {end}.")
        end = max(end, batch.next_offset)
        if batch.is_transactional or batch.is_control_batch:
            while upcoming and upcoming[-1][1] <= batch.base_offset:
                aborting.add(upcoming.pop()[0])
            if batch.is_control_batch:
                if any(ControlRecord.parse(marker.key) == ABORT_MARKER for marker in batch):
                    aborting.discard(batch.producer_id)
                continue
            if batch.producer_id in aborting:
                continue
        wanted.append(batch if getattr(batch, "base_offset", -1) >= position else _from(batch, position))
        written = getattr(batch, "max_timestamp", 0)
    return chain.from_iterable(_drained(wanted)), end, written


def _from(batch: Iterable[Any], position: int) -> Iterator[Any]:
    return (record for record in batch if record.offset >= position)


def _drained(batches: deque[Iterable[Any]]) -> Iterator[Iterable[Any]]:
    """Lets go of each batch, and what it inflated to, as soon as it is read."""
    while batches:
        yield batches.popleft()

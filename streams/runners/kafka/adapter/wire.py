"""Pieces of Kafka's protocol that aiokafka lacks or makes slow: topic ids, and unpacking a fetch."""

import struct
from collections.abc import Sequence
from io import SEEK_CUR, BytesIO
from typing import Any

import google_crc32c
import numpy as np
from aiokafka.protocol import fetch, types
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.memory_records import MemoryRecords

from geosim.streams.runners.kafka.adapter.records import APPEND_TIME, Batch, Batches
from geosim.streams.runtime.errors import GeosimError

MOST_RECORDS = 20_000
"""Unpacking stops after the batch that passes this, which bounds the work that one compressed fetch makes."""

_PREFIX, _REST = struct.Struct(">qi4xbI").unpack_from, struct.Struct(">hiqqq6xi").unpack_from
_TRANSACTIONAL, _CONTROL = 16, 32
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


class _Viewed:
    """Bytes that stay where they are in the response."""

    @staticmethod
    def decode(data: BytesIO) -> memoryview:
        size = max(types.Int32.decode(data), 0)
        return memoryview(data.getvalue())[data.tell() : data.seek(size, SEEK_CUR)]


class _FetchResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 1, 11
    SCHEMA = types.Schema(
        ("throttle_ms", types.Int32),
        ("error", types.Int16),
        ("session", types.Int32),
        (
            "topics",
            types.Array(
                ("name", types.String("utf-8")),
                (
                    "partitions",
                    types.Array(
                        ("number", types.Int32),
                        ("error", types.Int16),
                        *((offset, types.Int64) for offset in ("end", "stable", "earliest")),
                        ("aborted", types.Array(("producer", types.Int64), ("first", types.Int64))),
                        ("replica", types.Int32),
                        ("records", _Viewed),
                    ),
                ),
            ),
        ),
    )


class _FetchStruct(fetch.FetchRequest_v11):  # type: ignore[misc]
    RESPONSE_TYPE = _FetchResponse


class FetchRequest(fetch.FetchRequest):  # type: ignore[misc]
    """aiokafka's own copies every partition's records out of the response."""

    def prepare(self, _: object) -> Any:
        return self.build(_FetchStruct)


def unpack(
    fetched: bytes | memoryview, position: int, aborted: Sequence[tuple[int, int]] | None
) -> tuple[Batches, int, int]:
    """The committed records of a fetch from `position` on, the position after them, and their last timestamp.

    This gives what aiokafka's `PartitionRecords` gives, but makes nothing for a record until it is asked to.
    `aborted` has each aborted transaction's producer and first offset.
    """
    data = np.frombuffer(fetched, np.uint8)
    wanted: list[Batch] = []
    upcoming = sorted(aborted or (), key=lambda transaction: -transaction[1])
    aborting = set()
    end, stop, written = position, 0, 0
    while end - position < MOST_RECORDS and stop + _CHECKED_FROM <= len(data):
        start, (base, length, magic, checksum) = stop, _PREFIX(fetched, stop)
        if (stop := start + _LENGTH_FROM + length) > len(data):
            break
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
    return Batches(data, wanted, position), end, written

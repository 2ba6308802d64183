"""The requests that aiokafka lacks or makes slow: those with topic ids or leader epochs, and a fetch with no copy."""

from collections.abc import Sequence
from io import SEEK_CUR, BytesIO
from typing import Any

from aiokafka.protocol import fetch, types
from aiokafka.protocol.api import Request, RequestStruct, Response

PARTITION_BYTES = 7 << 20
READ_COMMITTED = 1
CONSUMER = -1
"""The replica id of a client that is no broker."""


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


class FetchRequest(Request[_FetchStruct]):  # type: ignore[misc]
    """aiokafka's own names no leader epoch, and copies every partition's records out of the response."""

    API_KEY = 1

    def __init__(self, wanted: Sequence[tuple[str, int, int, int]], *, wait_ms: int, max_bytes: int) -> None:
        """Takes topic, partition, leader epoch and offset."""
        self._topics = [(topic, [(*place, -1, min(max_bytes, PARTITION_BYTES))]) for topic, *place in wanted]
        self._wait_ms, self._max_bytes = wait_ms, max_bytes

    def build(self, version: Any) -> Any:
        no_session = 0, -1
        return version(CONSUMER, self._wait_ms, 1, self._max_bytes, READ_COMMITTED, *no_session, self._topics, [], "")


def _by_topic(*fields: tuple[str, Any]) -> Any:
    return types.Array(("name", types.String("utf-8")), ("partitions", types.Array(*fields)))


class _EpochEndResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 23, 3
    SCHEMA = types.Schema(
        ("throttle_ms", types.Int32),
        (
            "topics",
            _by_topic(("error", types.Int16), ("number", types.Int32), ("epoch", types.Int32), ("end", types.Int64)),
        ),
    )


class _EpochEndStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION = 23, 3
    RESPONSE_TYPE = _EpochEndResponse
    SCHEMA = types.Schema(
        ("replica", types.Int32),
        ("topics", _by_topic(("number", types.Int32), ("leader_epoch", types.Int32), ("epoch", types.Int32))),
    )


class EpochEndRequest(Request[_EpochEndStruct]):  # type: ignore[misc]
    """OffsetForLeaderEpoch (KIP-320): where the records of an epoch end in the present leader's log."""

    API_KEY = 23

    def __init__(self, topic: str, number: int, *, leader_epoch: int, epoch: int) -> None:
        self._topics = [(topic, [(number, leader_epoch, epoch)])]

    def build(self, version: Any) -> Any:
        return version(CONSUMER, self._topics)

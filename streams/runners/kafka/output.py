"""Output partitions with one writer, who checks its own work.

The owner follows its partitions and takes what it finds there as last sent. So a new owner sends only
what has changed, and a stale owner's late write is found and overwritten.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Generic, TypeVar

import msgspec

from geosim.streams.outputs.output import Change
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.adapter.reader import Fetched, LostRecordsError, Reader, retry_forever
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runtime.errors import GeosimError

FOLLOW_SECONDS = 1.0

T = TypeVar("T")


def read_into(
    take: Callable[[str, T | None], object],
    batch: Iterable[Fetched],
    kind: type[T],
    wanted: Callable[[str], bool] = bool,
) -> None:
    """Passes on the key and the value, or None for a tombstone, of each wanted key's last record."""
    decode = msgspec.json.Decoder(kind).decode
    latest = {record.key or b"": record.value for fetched in batch for record in fetched.records}
    for raw_key, value in latest.items():
        with suppress(ValueError, GeosimError):  # Not a record of ours.
            if wanted(key := raw_key.decode()):
                take(key, None if value is None else decode(value))


class OwnOutput(Generic[T]):
    def __init__(
        self,
        cluster: Cluster,
        topic: str,
        partitions: Iterable[int],
        kind: type[T],
        observe: Callable[[str, T | None], None],
    ) -> None:
        self._cluster, self._topic, self._kind, self._observe = cluster, topic, kind, observe
        self._positions = {Partition(topic, number): 0 for number in partitions}
        self._reader = Reader(cluster.connection.access, self._positions, {topic: cluster.ids[topic]}, wait_ms=0)
        self._followed_at = 0.0

    @property
    def positions(self) -> dict[int, int]:
        return {partition.number: position for partition, position in self._positions.items()}

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Reads what is there first."""
        ends = await retry_forever(lambda: self._cluster.connection.ends([self._topic]))
        async with self._reader:
            while any(position < ends[partition] for partition, position in self._positions.items()):
                await self._read()
            yield

    async def follow(self) -> None:
        if time.monotonic() - self._followed_at > FOLLOW_SECONDS or self._reader.behind:
            await self._read()

    async def publish(self, changes: Iterable[Change[T]]) -> None:
        """Returns once all are acknowledged."""
        encode = msgspec.json.Encoder().encode
        messages: dict[int, list[tuple[bytes, bytes | None]]] = {}
        for number, key, value in changes:
            message = key.encode(), None if value is None else encode(value)
            messages.setdefault(number, []).append(message)
        await asyncio.gather(*(self._write(Partition(self._topic, number), some) for number, some in messages.items()))

    async def _write(self, partition: Partition, messages: list[tuple[bytes, bytes | None]]) -> None:
        start, end, _ = await self._cluster.writer.write(partition, messages)
        if 0 <= start < self._positions[partition]:
            raise LostRecordsError(partition, self._positions[partition])
        if (start, end - start) == (self._positions[partition], len(messages)):
            self._positions[partition] = end  # Nobody else wrote, so there is nothing to read back.

    async def _read(self) -> None:
        read_into(self._observe, await self._reader.read(), self._kind)
        self._followed_at = time.monotonic()

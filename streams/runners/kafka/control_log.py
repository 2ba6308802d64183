"""The control log as a compacted Kafka topic."""

import asyncio
from collections.abc import Sequence
from typing import Self

from geosim.streams.model.entries import KEYS_AN_ENTRY, Entry
from geosim.streams.runners.kafka.adapter.connection import Connection, Partition, Topic
from geosim.streams.runners.kafka.adapter.reader import Reader, retry_forever
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runtime.tuning import release_freed_memory
from geosim.streams.store.control import Control, Message


class ControlLog:
    """Entering reads the topic as it stands. `follow` must run for anything later, own writes included."""

    def __init__(self, connection: Connection, writer: Writer, name: str, topic: Topic) -> None:
        self.control = Control(self._read_back)
        self._connection = connection
        self._writer = writer
        self._partition = Partition(name, 0)
        self._topic = topic
        self._reader = Reader(connection.access, {self._partition: 0}, {name: topic.id})
        self._moved = asyncio.Condition()
        self._cleaning = asyncio.Lock()
        self._large_offsets: dict[bytes, int] = {}
        """Of the records that are too large to keep in memory, by key."""
        self.position = 0

    async def __aenter__(self) -> Self:
        end = (await self._connection.offsets({self._partition.topic: self._topic}))[self._partition]
        await self._reader.__aenter__()
        while self.position < end:
            await self.read()
        release_freed_memory()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._reader.__aexit__()

    async def read(self) -> None:
        """Takes in one fetch."""
        for fetched in await self._reader.read():
            for record in fetched.records:
                self.control.apply(record.key, record.value)
                if record.value and len(record.value) > 8 * KEYS_AN_ENTRY:
                    self._large_offsets[record.key] = record.offset
            self.position = fetched.end
        async with self._moved:
            self._moved.notify_all()

    async def follow(self) -> None:
        while True:
            await self.read()

    async def catch_up(self) -> None:
        """Returns once `control` has all that was written before the call."""
        ends = await retry_forever(lambda: self._connection.ends([self._partition.topic]))
        await self._wait_for(ends[self._partition])

    async def write(self, entries: Sequence[Entry]) -> None:
        """Returns once `control` has the entries, or whatever has won over them."""
        await self._append(self.control.messages(entries))

    async def clean_up(self, first_slot: int) -> None:
        """Packs small entries and deletes those that no longer count. Two processes may safely do it at once."""
        async with self._cleaning:
            await self._append(self.control.cleanup(first_slot))

    async def _read_back(self, key: bytes) -> bytes:
        """A large record that is never deleted."""
        positions = {self._partition: self._large_offsets[key]}
        async with Reader(self._connection.access, positions, {self._partition.topic: self._topic.id}) as reader:
            while True:
                for fetched in await reader.read():
                    for record in fetched.records:
                        if record.key == key:
                            return bytes(record.value)

    async def _append(self, messages: Sequence[Message]) -> None:
        if messages:
            written = await self._writer.write(self._partition, messages)
            await self._wait_for(written.end)

    async def _wait_for(self, position: int) -> None:
        async with self._moved:
            await self._moved.wait_for(lambda: self.position >= position)

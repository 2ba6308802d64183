"""A cluster as a backup reads it: from Kafka alone, so its workers may be running or stopped."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from typing import TypeVar

from geosim.scoring.households.ids import Households
from geosim.streams.model import codec
from geosim.streams.model.entries import Snapshot
from geosim.streams.model.frames import Frame
from geosim.streams.runners.backup import households
from geosim.streams.runners.kafka.adapter.connection import Access, Connection, Partition
from geosim.streams.runners.kafka.adapter.reader import Reader
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runners.kafka.control_log import ControlLog
from geosim.streams.runners.kafka.snapshots import parts
from geosim.streams.runners.kafka.snapshots.gaps import is_trimmed, skip_expired
from geosim.streams.runners.kafka.sources import input_positions
from geosim.streams.runners.kafka.topics import Topics
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.runtime.tasks import together
from geosim.streams.store.control import Message
from geosim.streams.store.shard import Manifest, Shard
from geosim.streams.store.shards import Shards

ATTEMPTS = 3

T = TypeVar("T")


@asynccontextmanager
async def cluster_source(access: Access, topics: Topics) -> AsyncIterator["ClusterSource"]:
    async with Connection(access) as connection:
        found = await connection.describe([topics.control, topics.rows])
        if len(found) < 2:
            raise GeosimError(f"There is no cluster with the prefix {topics.prefix} at {access.broker}.")
        async with ControlLog(connection, Writer(access), topics.control, found[topics.control]) as log:
            if log.control.setup is None or log.control.setup.log != found[topics.rows].id:
                raise GeosimError(f"The topics {topics.control} and {topics.rows} are not those of one cluster.")
            async with together() as tasks:
                tasks.start(log.follow())
                yield ClusterSource(connection, log, topics, {name: topic.id for name, topic in found.items()})


class ClusterSource:
    """A `backing_up.Source`. It builds one shard at a time in the temporary folder, from its snapshot and its rows."""

    def __init__(self, connection: Connection, log: ControlLog, topics: Topics, ids: dict[str, str]) -> None:
        assert log.control.setup
        self._connection, self._log, self._topics, self._ids = connection, log, topics, ids
        self.control, self._settings = log.control, log.control.setup.settings
        self._numbers = range(self._settings.partitions)
        # The window goes by the workers' clock, not by this machine's.
        snapshots = filter(None, map(self.control.snapshot, self._numbers))
        self._span = self._settings.span(max((snapshot.taken_at for snapshot in snapshots), default=0))
        self.first_slot = self._span.first
        self._ends: dict[Partition, int] = {}

    async def control_records(self) -> list[Message]:
        name, records = self._topics.control, list[Message]()
        end = (await self._connection.ends([name]))[Partition(name, 0)]
        async with Reader(self._connection.access, {Partition(name, 0): 0}, {name: self._ids[name]}) as reader:
            while reader.positions[Partition(name, 0)] < end:
                records += [(one.key, one.value) for fetched in await reader.read() for one in fetched.records]
        return records

    async def households(self) -> Households | None:
        topic = self._topics.households
        return await households.read_topic(self._connection, topic) if self._settings.households else None

    async def shards(self) -> AsyncIterator[Shard]:
        """An event's rows go to several shards, so all shards stop at the input offsets that all have reached."""
        snapshots = list(map(self.control.snapshot, self._numbers))
        self._ends = await self._connection.ends([self._topics.rows])
        ahead = [
            await self._from(number, snapshots[number], partial(self._final_state, number)) for number in self._numbers
        ]
        stop_at = input_positions([state.ledger.marks for state in ahead])
        for state in ahead:
            for source in state.ledger.truncated:  # Its offsets have been used twice.
                stop_at.pop(source, None)
        with TemporaryDirectory(prefix="geosim-backup") as scratch:
            for number in self._numbers:
                path = Path(scratch, "shard")
                await self._from(number, snapshots[number], partial(self._build, number, stop_at, path))
                with closing(Shard(path)) as shard:
                    yield shard

    async def _from(self, number: int, snapshot: Snapshot | None, work: Callable[[Snapshot | None], Awaitable[T]]) -> T:
        """Turns to the newest snapshot if that one has been trimmed meanwhile. Its shard may then be further on."""
        for _ in range(ATTEMPTS - 1):
            with suppress(UnavailableError):
                return await work(snapshot)
            await self._log.catch_up()
            snapshot = self.control.snapshot(number)
        return await work(snapshot)

    async def _final_state(self, number: int, snapshot: Snapshot | None) -> Manifest:
        """Of a shard's state, only the marks are brought up to date."""
        state = Manifest()
        if snapshot:
            state = await parts.read_manifest(self._connection.access, self._topics.snapshots, snapshot)
        async for frame, _ in self._frames(number, state):
            state.ledger.advance(frame)
        return state

    async def _build(self, number: int, stop_at: dict[str, int], path: Path, snapshot: Snapshot | None) -> None:
        rmtree(path, ignore_errors=True)
        if snapshot:
            await parts.download(self._connection.access, self._topics.snapshots, snapshot, path)
        shards = Shards(self.control, self._settings.limits, lambda: self._span)
        with closing(Shard(path)) as shard:
            shards.held[number] = shard
            async with aclosing(self._frames(number, shard.state)) as frames:
                async for frame, offset in frames:
                    if wanted := frame.before(stop_at[frame.source]) if frame.source in stop_at else frame:
                        shards.apply(number, wanted, offset)
                        await shards.merge(shard)
            shards.checkpoint(shard)

    async def _frames(self, number: int, state: Manifest) -> AsyncGenerator[tuple[Frame, int]]:
        """Those that follow a shard's state, with their offsets."""
        rows = self._topics.rows
        partition, position = Partition(rows, number), state.offset
        access, ids = self._connection.access, {rows: self._ids[rows]}
        async with Reader(access, {partition: position}, ids, epochs={partition: state.epoch}, rewind=True) as reader:
            while position < self._ends[partition]:
                for fetched in await reader.read():
                    if fetched.start > position:
                        if await is_trimmed(self._log, number, position):
                            raise UnavailableError(f"The topic {rows} is trimmed faster than it can be read here.")
                        skip_expired(state, self._settings, now_ms(), rows)
                    for record in fetched.records:
                        if record.value is not None and record.offset < self._ends[partition]:
                            yield codec.decode(record.value, Frame, f"A frame in {rows}"), record.offset
                    position = fetched.end

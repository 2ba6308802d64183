"""The aggregation agent: row partitions into shards, and the shards' upkeep."""

import asyncio
import time
from collections.abc import Iterable

from geosim.streams.model import codec
from geosim.streams.model.frames import Frame
from geosim.streams.runners.kafka.adapter.agent import Submit
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.adapter.reader import Fetched, Reader, retry_forever
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.throttle import TICK_SECONDS, Throttle
from geosim.streams.runtime.clock import DAY_MS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.store.disk.folder import Folder
from geosim.streams.store.shard import Shard
from geosim.streams.store.shards import Shards

CHECKPOINT_SECONDS = 30
RECOUNT_SECONDS = 60
"""While input never pauses, `n` trails by at most this, or by a tenth of the visits."""
PAUSE_SECONDS = 0.1
"""Input has paused once nothing has come for so long."""
KEEP_UNASSIGNED_SECONDS = 3600
BACKLOG_FRAMES = 200


class AggregationAgent:
    def __init__(
        self, cluster: Cluster, folder: Folder, shards: Shards, partitions: Iterable[int], news: asyncio.Event
    ) -> None:
        """A shard that stays with this worker through a rebalance keeps its memory and goes on."""
        self._cluster = cluster
        self._folder = folder
        self._shards = shards
        self._news = news
        self._reader: Reader | None = None
        self._ends: dict[Partition, int] = {}
        self._applied_at = self._saved_at = time.monotonic()
        self._recounts = Throttle(share=0.03)
        for partition in shards.held.keys() - partitions:
            shards.release(partition)
            folder.shard(partition).touch()
        for partition in set(partitions) - shards.held.keys():
            shards.held[partition] = Shard(folder.shard(partition))
            shards.recovering.add(partition)

    @property
    def backlog(self) -> bool:
        return self._reader is not None and self._reader.behind > BACKLOG_FRAMES

    @property
    def paused(self) -> bool:
        return time.monotonic() - self._applied_at > PAUSE_SECONDS

    @property
    def _idle_seconds(self) -> float:
        """How long upkeep may sleep once nothing has come for a while, and otherwise 0."""
        return 0.5 * (time.monotonic() - self._applied_at > 5)

    async def feed(self, submit: Submit[list[Fetched]]) -> None:
        if not self._shards.held:
            return
        cluster, rows = self._cluster, self._cluster.topics.rows
        self._ends = await retry_forever(lambda: cluster.connection.ends([rows]))
        positions = {Partition(rows, number): shard.state.offset for number, shard in self._shards.held.items()}
        async with Reader(cluster.connection.access, positions, {rows: cluster.ids[rows]}) as self._reader:
            while True:
                if batch := await self._reader.read():
                    await submit(batch)

    async def handle(self, batch: list[Fetched]) -> None:
        for fetched in batch:
            state = self._shards.held[fetched.partition.number].state
            if fetched.start > state.offset:
                if self._cluster.settings.window is None:
                    raise GeosimError(
                        f"Kafka has dropped records of {fetched.partition.topic} that --window all needs."
                    )
                # What retention took has left the window. The marks go too, or they would show a gap.
                state.ledger.marks.clear()
            for record in fetched.records:
                frame = codec.decode(record.value, Frame, f"A frame in {fetched.partition.topic}")
                self._shards.apply(fetched.partition.number, frame, record.offset)
                self._cluster.meter.add("aggregation", len(frame.kind))
            state.offset = fetched.end
        self._applied_at = time.monotonic()
        self._news.set()

    async def maintain(self) -> None:
        """Recounts and merges, one at a time, and checkpoints."""
        while True:
            await asyncio.sleep(self._idle_seconds or TICK_SECONDS)
            await self._finish_recoveries()
            if self._recount_is_due():
                await self._recount()
            if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                self._saved_at = time.monotonic()
                await self._save()
            for shard in self._shards.held.values():
                began = time.monotonic()
                await self._shards.merge(shard)
                await self._yield_to_input(began)

    async def _finish_recoveries(self) -> None:
        for number in list(self._shards.recovering):
            shard, end = (self._shards.held[number], self._ends.get(Partition(self._cluster.topics.rows, number)))
            if end is not None and shard.state.offset >= end:
                await self._shards.recount(shard)
                self._shards.recovering.remove(number)
                self._news.set()

    def _stale(self) -> list[Shard]:
        shards = self._shards
        ready = (shard for number, shard in shards.held.items() if number not in shards.recovering)
        return [shard for shard in ready if not shards.is_counted(shard)]

    def _recount_is_due(self) -> bool:
        if not (stale := self._stale()):
            return False
        now = time.monotonic()
        if now - self._applied_at > PAUSE_SECONDS + self._recounts.took / 4:
            return True
        # A visit is two rows.
        grown = any(shard.uncounted_rows > 0.2 * shard.state.census.visits for shard in stale)
        return self._recounts.rested and (grown or now - self._recounts.ended > RECOUNT_SECONDS)

    async def _recount(self) -> None:
        started, rested = time.monotonic(), 0.0
        for shard in self._stale():
            began = time.monotonic()
            await self._shards.recount(shard)
            rested += await self._yield_to_input(began)
        self._recounts.worked_since(started + rested)
        self._news.set()

    async def _yield_to_input(self, began: float) -> float:
        """After one shard's upkeep, lets the input that it held up come through. Gives how long that took."""
        ended = time.monotonic()
        await asyncio.sleep(min(3 * (ended - began), 0.2) if self._applied_at > began - PAUSE_SECONDS else 0)
        return time.monotonic() - ended

    async def _save(self) -> None:
        now = self._cluster.clock()
        for shard in self._shards.held.values():
            began = time.monotonic()
            self._shards.checkpoint(shard)
            if now - shard.state.purged_at > DAY_MS:
                await self._shards.purge(shard, now)
            await self._yield_to_input(began)
        # Nothing expires or is erased in a shard that is not held, so its files may not stay long.
        for number in set(range(self._cluster.settings.partitions)) - self._shards.held.keys():
            path = self._folder.shard(number)
            if path.exists() and time.time() - path.stat().st_mtime > KEEP_UNASSIGNED_SECONDS:
                self._folder.discard(path)

    async def retract_regularly(self) -> None:
        """Turns the refusals of held devices into erasures."""
        while True:
            started = time.monotonic()
            erasures = self._shards.retractions()
            took = time.monotonic() - started
            await self._cluster.write(erasures)
            await asyncio.sleep(min((self._idle_seconds or 0.2) + 30 * took, 5))

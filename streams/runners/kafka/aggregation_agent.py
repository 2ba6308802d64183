"""The aggregation agent: row partitions into shards, and the shards' upkeep."""

import asyncio
import time
from collections.abc import Callable

from geosim.streams.model import codec
from geosim.streams.model.frames import Frame
from geosim.streams.runners.kafka.adapter.agent import Submit
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.adapter.reader import Fetched, Reader
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.copies import Copies
from geosim.streams.runners.kafka.snapshots.gaps import is_trimmed, skip_expired
from geosim.streams.runners.kafka.snapshots.restorer import restore_outdated
from geosim.streams.runners.kafka.snapshots.taker import SnapshotTaker
from geosim.streams.runners.kafka.sources import source_name
from geosim.streams.runners.kafka.throttle import TICK_SECONDS, Throttle
from geosim.streams.runtime.clock import DAY_MS
from geosim.streams.runtime.stalls import Stall
from geosim.streams.runtime.tasks import together
from geosim.streams.store.shard import Shard

CHECKPOINT_SECONDS = 30
RECOUNT_SECONDS = 60
"""While input never pauses, `n` trails by at most this, or by a tenth of the visits."""
PAUSE_SECONDS = 0.1
"""Input has paused once nothing has come for so long."""
BACKLOG_FRAMES = 200
SNAPSHOT_POLL_SECONDS = 0.5


class AggregationAgent:
    def __init__(
        self, cluster: Cluster, copies: Copies, snapshots: SnapshotTaker, on_change: Callable[[], None]
    ) -> None:
        self._cluster = cluster
        self._copies = copies
        self._shards = copies.shards
        self._snapshots = snapshots
        self._on_change = on_change
        self._reading: set[int] = set()
        self._reader: Reader | None = None
        self._applied_at = self._saved_at = time.monotonic()
        self._recounts = Throttle(share=0.03)

    @property
    def backlog(self) -> bool:
        """A standby that warms up is no reason for updates to wait."""
        if self._reader is None or self._shards.recovering - self._copies.owned:
            return False
        return self._reader.behind > BACKLOG_FRAMES

    @property
    def paused(self) -> bool:
        return time.monotonic() - self._applied_at > PAUSE_SECONDS

    @property
    def _idle_seconds(self) -> float:
        """How long upkeep may sleep once nothing has come for a while, and otherwise 0."""
        return 0.5 * (time.monotonic() - self._applied_at > 5)

    async def feed(self, submit: Submit[list[Fetched]]) -> None:
        while True:
            self._copies.outdated_changed.clear()
            async with together() as tasks:
                tasks.start(self._read(submit))
                await self._copies.outdated_changed.wait()
            await (await submit([])).wait()  # The next reader starts after the batches that are waiting.

    async def _read(self, submit: Submit[list[Fetched]]) -> None:
        cluster, rows = self._cluster, self._cluster.topics.rows
        self._reading, self._reader = self._shards.held.keys() - self._copies.outdated, None
        if not self._reading:
            return
        states = {Partition(rows, number): self._shards.held[number].state for number in self._reading}
        positions = {partition: state.offset for partition, state in states.items()}
        epochs = {partition: state.epoch for partition, state in states.items()}
        ids = {rows: cluster.ids[rows]}
        async with Reader(cluster.connection.access, positions, ids, epochs=epochs, rewind=True) as self._reader:
            while True:
                if batch := await self._reader.read():
                    await submit(batch)

    async def handle(self, batch: list[Fetched]) -> None:
        for fetched in batch:
            if (number := fetched.partition.number) not in self._reading:
                continue
            state = self._shards.held[number].state
            if fetched.start > state.offset:
                if await is_trimmed(self._cluster.log, number, state.offset):
                    self._reading.remove(number)
                    self._copies.mark_outdated(number)
                    continue
                skip_expired(state, self._cluster.settings, self._cluster.clock(), fetched.partition.topic)
            self._apply(fetched)
        self._applied_at = time.monotonic()
        self._on_change()

    def _apply(self, fetched: Fetched) -> None:
        number, rows = fetched.partition.number, 0
        state = self._shards.held[number].state
        state.epoch = fetched.epoch
        if fetched.lost:
            state.ledger.note_truncation(source_name(fetched.partition, fetched.topic_id), fetched.lost)
        for record in fetched.records:
            if record.value is not None:  # One with no value only makes Kafka close a segment.
                frame = codec.decode(record.value, Frame, f"A frame in {fetched.partition.topic}")
                self._shards.apply(number, frame, record.offset)
                rows += len(frame.kind)
        state.offset = fetched.end
        self._snapshots.count_rows(number, rows)
        if number in self._copies.owned:
            self._cluster.meter.add("aggregation", rows)

    async def maintain(self) -> None:
        """Recounts and merges, one at a time, and checkpoints."""
        while True:
            await asyncio.sleep(self._idle_seconds or TICK_SECONDS)
            async with self._copies.upkeep:
                await self._maintain_once()

    async def _maintain_once(self) -> None:
        if await self._copies.finish_recoveries():
            self._on_change()
        if self._recount_is_due():
            await self._recount()
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self._saved_at = time.monotonic()
            await self._save()
        for shard in self._shards.held.values():
            began = time.monotonic()
            await self._shards.merge(shard)
            await self._yield_to_input(began)

    async def keep_snapshots(self, has_backlog: Callable[[], bool]) -> None:
        """Restores and snapshots take turns, so no shard is replaced while it is being written out."""
        with Stall("kafka") as stall:
            while True:
                await restore_outdated(self._cluster, self._copies, stall)
                await self._snapshots.take_due(lambda: time.monotonic() - self._applied_at, has_backlog)
                await self._snapshots.trim_due()
                await asyncio.sleep(SNAPSHOT_POLL_SECONDS)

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
        self._on_change()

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
        self._copies.discard_unassigned()

    async def retract_regularly(self) -> None:
        """Turns the refusals of held devices into erasures."""
        while True:
            started = time.monotonic()
            erasures = self._shards.retractions()
            took = time.monotonic() - started
            await self._cluster.write(erasures)
            await asyncio.sleep(min((self._idle_seconds or 0.2) + 30 * took, 5))

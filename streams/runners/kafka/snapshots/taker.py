"""Takes snapshots of the shards that a worker owns, and trims the topics behind them.

No fencing is needed. A snapshot counts only if its entry is the first in the control log to follow on from
the last, and it may not reach further back than that one in either topic. So whatever a stale owner trims
for a snapshot that counted, the newest one has no need of.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from geosim.streams.model.entries import Snapshot, SnapshotPart
from geosim.streams.model.frames import NO_EPOCH
from geosim.streams.runners.kafka.adapter import admin
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.copies import Copies
from geosim.streams.runners.kafka.snapshots import parts
from geosim.streams.runtime.clock import DAY_MS
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.store.disk.runs import StoredRun
from geosim.streams.store.shard import Manifest

OLDEST_MS = DAY_MS // 24
"""A shard gets a snapshot this often at least, and sooner once new rows come to a tenth of its stored ones."""
FEWEST_ROWS = 10_000
QUIET_SECONDS = 3
REST_SECONDS = 60
"""Those sooner snapshots come once input has been quiet for a moment, or else this far apart."""
REWRITE_MS = 2 * DAY_MS
"""A run is written again after this, or it would keep every later segment of the topic, erased keys and all."""
TRIM_DELAY_MS = 15 * 60_000
"""A worker that is away for less goes on from its own disk, and a download has this long to finish."""


class SnapshotTaker:
    def __init__(self, cluster: Cluster, copies: Copies) -> None:
        self._cluster, self._copies = cluster, copies
        self._uploaded: dict[int, dict[StoredRun, SnapshotPart]] = {}
        """Each copy merges its own runs, so only the parts that this one wrote can stand for them."""
        self._new_rows: dict[int, tuple[Snapshot | None, int]] = {}
        """How many rows each shard has had since which snapshot."""
        self._taken_at: dict[int, float] = {}
        self._to_trim: dict[int, Snapshot] = {}
        self._trimmed: dict[int, Snapshot] = {}
        self._started_at = time.monotonic()
        self.notices: list[str] = []

    def count_rows(self, number: int, rows: int) -> None:
        """Standbys count too, as they may become owners."""
        last = self._cluster.control.snapshot(number)
        self._new_rows[number] = last, self._rows_since(number, last) + rows

    async def take_due(self, quiet_seconds: Callable[[], float], backlog: Callable[[], bool]) -> None:
        for number in sorted(self._copies.active):
            has_rested = time.monotonic() - self._taken_at.get(number, self._started_at) > REST_SECONDS
            has_time = not backlog() and (has_rested or quiet_seconds() > QUIET_SECONDS)
            if self._copies.is_caught_up(number) and self._is_due(number, has_time=has_time):
                with suppress(UnavailableError):
                    await self._take(number)
                self._taken_at[number] = time.monotonic()

    async def trim_due(self) -> None:
        due = {}
        for number in self._copies.active:
            newest = self._newest(number)
            if newest is None or newest == self._trimmed.get(number):
                continue
            waiting = self._to_trim.setdefault(number, newest)
            if waiting.topic_id != newest.topic_id or waiting.epoch != self._copies.shards.held[number].state.epoch:
                # A new leader may have lost rows, and given their offsets to rows that the snapshot lacks.
                del self._to_trim[number]
            elif self._cluster.clock() - waiting.taken_at >= TRIM_DELAY_MS:
                self._trimmed[number] = self._to_trim.pop(number)
                due[number] = waiting, newest
        if due:
            with suppress(UnavailableError):  # The next snapshot's trim makes up for it.
                await self._trim(due)

    async def _trim(self, due: dict[int, tuple[Snapshot, Snapshot]]) -> None:
        topics, held, starts = self._cluster.topics, await self._held_offsets(), {}
        for number, (waiting, newest) in due.items():
            if held[number].start <= newest.start and newest.end <= held[number].stop:
                starts[Partition(topics.rows, number)] = min(waiting.offset, newest.offset)
                starts[Partition(topics.snapshots, number)] = max(0, min(waiting.start, newest.start))
        is_allowed = await admin.delete_records(self._cluster.connection.access, starts)
        refusal = (
            f"This Kafka user may not trim {topics.rows} and {topics.snapshots}, so they grow and keep erased keys: "
            "`geosim topics` lists the ACLs it needs."
        )
        self.notices = [] if is_allowed else [refusal]

    async def _held_offsets(self) -> dict[int, range]:
        """What each partition of the snapshots topic has."""
        connection, name = self._cluster.connection, self._cluster.topics.snapshots
        found = await connection.describe([name])
        if name not in found:
            raise UnavailableError(f"The topic {name} is missing.")
        if found[name].id != self._cluster.ids[name]:
            raise GeosimError(f"The topic {name} was deleted and made again: restart with the same data folder.")
        starts, ends = await connection.offsets(found, earliest=True), await connection.offsets(found)
        return {partition.number: range(start, ends[partition]) for partition, start in starts.items()}

    def _newest(self, number: int) -> Snapshot | None:
        """None too if the topic that it was in has been made anew."""
        snapshot = self._cluster.control.snapshot(number)
        is_there = snapshot and snapshot.topic_id == self._cluster.ids[self._cluster.topics.snapshots]
        return snapshot if is_there else None

    def _rows_since(self, number: int, snapshot: Snapshot | None) -> int:
        counted_from, rows = self._new_rows.get(number, (None, 0))
        return rows if counted_from is snapshot else 0

    def _is_due(self, number: int, *, has_time: bool) -> bool:
        state, last = self._copies.shards.held[number].state, self._cluster.control.snapshot(number)
        stored, new = sum(rows for runs in state.runs.values() for _, rows in runs), self._rows_since(number, last)
        if last is None:
            return has_time and stored + new > 0
        is_old = self._newest(number) is None or self._cluster.clock() - last.taken_at > OLDEST_MS
        return _follows(state, last) and (is_old or (has_time and new > max(stored // 10, FEWEST_ROWS)))

    async def _take(self, number: int) -> None:
        cluster, shard = self._cluster, self._copies.shards.held[number]
        held = (await self._held_offsets())[number]
        last, now, earliest = cluster.control.snapshot(number), cluster.clock(), held.start
        if last and not _follows(shard.state, last):
            return
        if last and last == self._newest(number):
            earliest = max(earliest, last.start)
            if last.end > held.stop:  # Kafka has lost some of it.
                self._uploaded.pop(number, None)
        self._copies.shards.checkpoint(shard)
        offset, epoch = shard.state.offset, shard.state.epoch
        uploaded = self._uploaded[number] = {
            run: part
            for run, part in self._uploaded.get(number, {}).items()
            if part.start >= earliest and now - part.written_at < REWRITE_MS
        }
        written = await parts.upload(cluster.writer, Partition(cluster.topics.snapshots, number), shard, uploaded, now)
        version, topic_id = (last.version[0] + 1 if last else 1, 0), cluster.ids[cluster.topics.snapshots]
        await cluster.write([Snapshot(number, offset, epoch, now, topic_id, written, version=version)])


def _follows(state: Manifest, snapshot: Snapshot) -> bool:
    """Whether a copy has come at least as far as a snapshot. Offsets go back only where Kafka has lost records."""
    if NO_EPOCH in (state.epoch, snapshot.epoch):
        return state.offset >= snapshot.offset
    return (state.epoch, state.offset) >= (snapshot.epoch, snapshot.offset)

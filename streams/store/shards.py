"""The shards that one process holds: what goes into them, their upkeep, and the answers that come out."""

from collections.abc import Callable

import msgspec
import numpy as np

from geosim.scoring.guards import Limits
from geosim.scoring.slots import Span
from geosim.scoring.visits import Visits
from geosim.streams.model.entries import ErasureBatch
from geosim.streams.model.frames import Frame, Position
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.store.census import Census
from geosim.streams.store.control import Control
from geosim.streams.store.disk.runs import due_to_merge
from geosim.streams.store.graph import Read, ShardSummary
from geosim.streams.store.reads import answer
from geosim.streams.store.shard import Choice, Shard

MEMORY_ROWS = 4_000_000
"""The shards of one process share this many rows in memory, 28 bytes each, between checkpoints."""


class ShardReport(msgspec.Struct):
    offset: int
    census: Census
    is_up_to_date: bool
    """The census is of the shard as it is now, and no refusal is waiting to become an erasure."""
    marks: dict[str, Position]
    skipped: dict[str, int]
    truncated: dict[str, int]
    exchanges: dict[str, dict[str, int]]
    senders: dict[str, tuple[float, float]]
    """About how many of the shard's devices and locations each exchange has sent."""


class Shards:
    """A `streams.store.graph.Host`."""

    def __init__(self, control: Control, limits: Limits, span: Callable[[], Span]) -> None:
        self._control = control
        self.limits = limits
        self._span = span
        self.held: dict[int, Shard] = {}
        self.recovering: set[int] = set()
        """These are held but behind their logs, and answer nothing."""

    def apply(self, partition: int, frame: Frame, offset: int) -> None:
        shard = self.held[partition]
        shard.apply(frame, offset)
        # Shards fill at one rate, so their limits differ a little, or all would stop to save at once.
        if shard.unsaved_rows >= MEMORY_ROWS / len(self.held) * (1 - partition % 8 / 32):
            self.checkpoint(shard)

    def checkpoint(self, shard: Shard) -> None:
        shard.checkpoint(self._span(), self._control.erasures)

    def release(self, partition: int) -> None:
        """Saves a shard and closes it."""
        self.checkpoint(self.held[partition])
        self.held.pop(partition).close()
        self.recovering.discard(partition)

    def retractions(self) -> list[ErasureBatch]:
        """The refusals that cover stored rows, until the control log has them. Other shards hold those rows too."""
        by_slot: dict[int, list[int]] = {}
        for shard in self.held.values():
            shard.update_retractions(self._span(), self._control.erasures)
            for device, slot in shard.state.retractions.items():
                by_slot.setdefault(slot, []).append(device)
        return [
            one for slot, keys in by_slot.items() for one in ErasureBatch.retracting(np.array(keys, np.uint64), slot)
        ]

    def is_counted(self, shard: Shard) -> bool:
        return shard.state.census.stamp == shard.stamp(self._span(), self._control.erasures, self.limits)

    async def recount(self, shard: Shard) -> None:
        if not self.is_counted(shard):
            await shard.recount(self._span(), self._control.erasures, self.limits)

    async def merge(self, shard: Shard, due: Choice = due_to_merge) -> None:
        await shard.merge(self._span(), self._control.erasures, due)

    async def purge(self, shard: Shard, now_ms: int) -> None:
        """Takes expired and erased rows off the disk, if there can be any."""
        span, erasures = self._span(), self._control.erasures
        if shard.state.purged != (span.first, erasures.version):
            shard.checkpoint(span, erasures)
            await shard.merge(span, erasures, list)
            shard.reclaim()
        shard.state.purged, shard.state.purged_at = (span.first, erasures.version), now_ms

    async def read(self, read: Read) -> dict[int, Visits]:
        found = {}
        for partition, keys in read.keys.items():
            found[partition] = await answer(self._ready(partition), read, keys, self._control.erasures, self.limits)
        return found

    async def summaries(self, cursors: dict[int, int]) -> dict[int, ShardSummary]:
        shards = {partition: self._ready(partition) for partition in cursors}
        return {
            partition: ShardSummary(shard.state.census, shard.touched.cursor, shard.touched.since(cursors[partition]))
            for partition, shard in shards.items()
        }

    def report(self, partition: int) -> ShardReport:
        shard = self._ready(partition)
        state = shard.state
        state.ledger.expire(self._span().first)
        is_up_to_date = self.is_counted(shard) and not shard.has_unpublished_refusals
        ledger = state.ledger
        sources = dict(ledger.marks), ledger.skipped, ledger.truncated
        return ShardReport(state.offset, state.census, is_up_to_date, *sources, ledger.totals(), ledger.sender_totals())

    def _ready(self, partition: int) -> Shard:
        if partition in self.recovering:
            raise UnavailableError(f"Partition {partition} is recovering: try again shortly.")
        if partition not in self.held:
            raise UnavailableError(f"Partition {partition} is moving between workers: try again shortly.")
        self.held[partition].apply_pending(self._control.erasures)
        return self.held[partition]

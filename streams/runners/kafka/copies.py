"""The copies of shards that one worker holds, and which of them may answer.

Every copy is a function of the same log, so an owner and a standby differ only in who is asked first.
"""

import asyncio
import shutil
import time
from contextlib import suppress

import msgspec

from geosim.scoring.visits import Visits
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runtime import open_files
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.store.disk.folder import Folder
from geosim.streams.store.graph import Read, ShardSummary
from geosim.streams.store.shard import Shard
from geosim.streams.store.shards import Shards

CAUGHT_UP_SECONDS = 5
"""A copy has caught up if it has all that Kafka had at some time within this."""
KEEP_UNASSIGNED_SECONDS = 3600


class Copies:
    """A `streams.store.graph.Host` that leaves out the shards it does not serve.

    The consumer group's thread calls `offsets` and `caught_up` and reads `active`.
    """

    def __init__(self, cluster: Cluster, folder: Folder) -> None:
        self._cluster, self._folder = cluster, folder
        settings = cluster.settings
        self.shards = Shards(cluster.control, settings.limits, lambda: settings.span(cluster.clock()))
        self.owned: frozenset[int] = frozenset()
        self.active: frozenset[int] = frozenset()
        """The owned shards that have caught up since they were assigned. They answer under a backlog too."""
        self.outdated: set[int] = set()
        """These cannot go on from the row topic, and wait for their snapshots."""
        self.outdated_changed = asyncio.Event()
        self.upkeep = asyncio.Lock()
        """No shard is replaced while this is held."""
        self.incoming = folder.path / "incoming"
        """Where a snapshot is downloaded to."""
        shutil.rmtree(self.incoming, ignore_errors=True)
        self._unassigned: dict[int, int] = {}
        """The offsets of the shards that are only on disk."""
        self._log_ends: list[tuple[float, dict[int, int]]] = []
        on_disk = [number for number in range(settings.partitions) if folder.shard(number).exists()]
        open_files.require_enough_for(len(on_disk))
        for number in on_disk:
            self._open(number)

    def hold(self, held: frozenset[int], owned: frozenset[int]) -> None:
        """A shard that stays keeps its memory and goes on."""
        for number in self.shards.held.keys() - held:
            self._unassigned[number] = self.shards.held[number].state.offset
            self.shards.release(number)
            self.outdated.discard(number)
            self._folder.shard(number).touch()
        open_files.require_enough_for(len(held))
        for number in held - self.shards.held.keys():
            self._open(number)
        self.owned = owned
        self.active = (self.active | self.caught_up()) & owned

    def mark_outdated(self, number: int) -> None:
        self.outdated.add(number)
        self.shards.recovering.add(number)
        self.active -= {number}
        self.outdated_changed.set()

    async def replace_with_incoming(self, number: int) -> None:
        async with self.upkeep:
            self.shards.held[number].close()
            self._folder.discard(self._folder.shard(number))
            self.shards.held[number] = Shard(self.incoming.rename(self._folder.shard(number)))
        self.outdated.remove(number)
        self.outdated_changed.set()

    def offsets(self) -> dict[int, int]:
        return self._unassigned | {number: shard.state.offset for number, shard in self.shards.held.copy().items()}

    def caught_up(self) -> frozenset[int]:
        return frozenset(filter(self.is_caught_up, self.shards.held.copy()))

    def is_caught_up(self, number: int) -> bool:
        return number not in self.shards.recovering and self._is_near_end(number)

    def serves(self, number: int) -> bool:
        return number in self.active or self.is_caught_up(number)

    async def read(self, read: Read) -> dict[int, Visits]:
        served = {number: keys for number, keys in read.keys.items() if self.serves(number)}
        return await self.shards.read(msgspec.structs.replace(read, keys=served))

    async def summaries(self, cursors: dict[int, int]) -> dict[int, ShardSummary]:
        return await self.shards.summaries({number: at for number, at in cursors.items() if self.serves(number)})

    async def follow_log_ends(self) -> None:
        while True:
            asked_at = time.monotonic()
            with suppress(UnavailableError):  # The readers report an outage.
                ends = await self._cluster.connection.ends([self._cluster.topics.rows])
                self.note_log_ends(asked_at, {at.number: end for at, end in ends.items()})
            await asyncio.sleep(1)

    def note_log_ends(self, asked_at: float, ends: dict[int, int]) -> None:
        recent = [sample for sample in self._log_ends if asked_at - sample[0] < CAUGHT_UP_SECONDS]
        self._log_ends = [*recent, (asked_at, ends)]

    async def finish_recoveries(self) -> bool:
        """Counts the shards that have come to the end of their logs. True if there were any."""
        recovered = list(filter(self._is_near_end, self.shards.recovering - self.outdated))
        for number in recovered:
            await self.shards.recount(self.shards.held[number])
            self.shards.recovering -= {number} - self.outdated
        self.active |= frozenset(filter(self.is_caught_up, self.owned - self.active))
        return bool(recovered)

    def discard_unassigned(self) -> None:
        """Nothing expires or is erased in a shard that is not held, so its files may not stay long."""
        for number in list(self._unassigned):
            if time.time() - self._folder.shard(number).stat().st_mtime > KEEP_UNASSIGNED_SECONDS:
                del self._unassigned[number]
                self._folder.discard(self._folder.shard(number))

    def _open(self, number: int) -> None:
        self.shards.recovering.add(number)
        self.shards.held[number] = Shard(self._folder.shard(number))
        self._unassigned.pop(number, None)
        if self.shards.held[number].state.offset == 0 and self._cluster.control.snapshot(number):
            self.mark_outdated(number)

    def _is_near_end(self, number: int) -> bool:
        shard, since = self.shards.held.get(number), time.monotonic() - CAUGHT_UP_SECONDS
        end = next((ends.get(number) for asked_at, ends in self._log_ends if asked_at > since), None)
        return shard is not None and end is not None and shard.state.offset >= end

"""An embedded store's households. They are first made when they are asked for, and kept current from then on."""

from collections.abc import Iterator
from contextlib import closing
from typing import Protocol

import msgspec

from geosim.scoring.households.grouping import group_all
from geosim.scoring.households.ids import Households, carry_ids
from geosim.scoring.visits import Visits
from geosim.streams.model import codec
from geosim.streams.model.frames import Kind
from geosim.streams.model.household_answers import EVENTS_SHOWN, HouseholdEvent
from geosim.streams.service.node import Node
from geosim.streams.store.census import Stamp
from geosim.streams.store.disk.folder import Folder
from geosim.streams.store.disk.locks import FileLock
from geosim.streams.store.graph import ShardedGraph

_KINDS_AT_ONCE = 200_000


class Saved(msgspec.Struct):
    table: Households = Households()
    events: list[HouseholdEvent] = []
    stamps: list[Stamp | None] = []
    """Of the shards when they were grouped."""


class LocalNode(Node, Protocol):
    def catch_up(self) -> None: ...

    def scan(self, kind: Kind) -> Iterator[Visits]: ...


class StoredHouseholds:
    """One file, which one process at a time replaces."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._path = folder, folder.path / "households"
        self._lock_path = self._path.with_suffix(".lock")
        self._cached = Saved()

    @property
    def exist(self) -> bool:
        """It is true from the start of the first grouping, so that an erasure meanwhile is not missed."""
        return self._lock_path.exists() or self._path.exists()

    async def current(self, node: LocalNode) -> Saved:
        """Regroups if rows, erasures, limits or the window have changed."""
        if (await node.graph()).stamps == self._cached.stamps:
            return self._cached
        self._cached = Saved()
        if not self.exist:
            _ = node.secret  # A store that is opened without its secret refuses here, and stays as it was.
        with closing(FileLock(self._lock_path)) as lock, lock.held():
            node.catch_up()  # Another process may have grouped a later state while this one waited.
            graph = await node.graph()
            self._cached = self.read()
            if self._cached.stamps != graph.stamps:
                self._cached = Saved()  # Grouping needs the memory.
                self.write(await self._regrouped(node, graph))
                self._cached = self.read()
        return self._cached

    def read(self) -> Saved:
        if not self._path.exists():
            return Saved()
        return codec.decode(self._path.read_bytes(), Saved, f"The file {self._path}")

    def write(self, saved: Saved) -> None:
        self._folder.write(self._path.name, codec.encode(saved))

    async def _regrouped(self, node: LocalNode, graph: ShardedGraph) -> Saved:
        cipher, most_visitors = node.secret.households.keys_of_blocks, node.settings.limits.location_devices
        found = group_all(node.scan(Kind.VISITOR), node.scan(Kind.PROFILE), graph.over_limit, most_visitors)
        before, now = self.read(), node.clock()  # Read only now, as grouping needed the memory.
        table, moves = carry_ids(found, before.table, cipher, now)
        for start in range(0, len(table.device), _KINDS_AT_ONCE):
            some = slice(start, start + _KINDS_AT_ONCE)
            table.kind[some] = await graph.kinds(table.device[some])
        return Saved(table, [*before.events, *HouseholdEvent.of(moves, now)][-EVENTS_SHOWN:], graph.stamps)

"""Keeps the households of the devices in some partitions equal to those of a regrouping of everyone.

A device that is new or alone is regrouped as soon as it gets rows. Every other change ends in a recount,
and every recount is followed by a sweep of all devices.
"""

import time
from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among, distinct, find
from geosim.scoring.households.ids import Cipher, Households
from geosim.scoring.slots import Span
from geosim.streams.model.frames import shard_of
from geosim.streams.model.household_answers import HouseholdEvent, HouseholdRecord
from geosim.streams.model.keys import key_texts, parse_key
from geosim.streams.outputs.households.regrouping import Regrouped, regroup
from geosim.streams.outputs.households.sweep import Sweep
from geosim.streams.outputs.output import Change, Output
from geosim.streams.runtime.clock import Clock
from geosim.streams.store.control import Control
from geosim.streams.store.erasures import Erasures
from geosim.streams.store.graph import Host, ShardedGraph
from geosim.streams.store.households import HouseholdRead, HouseholdReader, select, updated

DEVICES_AT_ONCE = 1_000
LISTED_AT_ONCE = 100_000
MOST_WAITING = 100_000
"""Beyond this, the devices that have waited longest are left to the sweep."""
MOST_OBSERVED = 200_000
SWEEP_REST = 9
"""Until the graph has stood still for `QUIET_SECONDS`, a sweep rests this many times as long as it works."""
QUIET_SECONDS = 1.0


class HouseholdOutput(Output[HouseholdRecord]):
    """Its topic is the only lasting copy of the ids. It holds 25 bytes for each of its devices."""

    name = "households"
    record = HouseholdRecord
    time_share = 0.1

    def __init__(
        self,
        control: Control,
        owned: Sequence[int],
        partitions: int,
        clock: Clock,
        *,
        cipher: Cipher,
        read_all: HouseholdReader,
        announce: Callable[[list[HouseholdEvent]], Awaitable[None]],
    ) -> None:
        super().__init__(control, owned, partitions, clock)
        self._cipher, self._read_all, self._announce = cipher, read_all, announce
        self._table = Households()
        self._observed: dict[int, HouseholdRecord | None] = {}
        self._cursors: list[int] = []
        self._erasures = Erasures()
        self._waiting = NO_KEYS
        """Devices to regroup ahead of the sweep, the latest first."""
        self._alone = self._current = NO_KEYS
        """The devices last found to be alone, and those regrouped since the graph last changed."""
        self._sweep, self._search = Sweep(owned, partitions), Sweep(owned, partitions)
        """The search only looks for new devices, when more rows came than the shards could name."""
        self._changed_at = self._sweep_at = 0.0

    @property
    def has_work(self) -> bool:
        return bool(len(self._waiting) or self._observed) or not self._sweep.is_done

    def observe(self, key: str, value: HouseholdRecord | None) -> None:
        self._observed[parse_key(key)] = value
        if len(self._observed) > MOST_OBSERVED:
            self._apply_observed()

    def read(self, read: HouseholdRead) -> dict[int, Households]:
        """By partition."""
        self._apply_observed()
        if read.outdated:
            self._wait_for(read.devices)
        rows = select(self._table, read)
        partition = shard_of(rows.device, self._partitions)
        return {number: rows.take(slice(*partition.searchsorted([number, number + 1]))) for number in self._owned}

    async def step(self, hosts: Sequence[Host], span: Span, *, quick: bool = False) -> list[Change[HouseholdRecord]]:
        self._apply_observed()
        graph, started = await ShardedGraph.open(hosts, span, self._cursors), time.monotonic()
        self._notice_changes(graph)
        if not self._search.is_done:
            page = await self._search.next_page(graph, LISTED_AT_ONCE)
            self._wait_for(page.devices[~among(page.devices, self._table.device)])
            self._search.finish(page)

        is_idle = not len(self._waiting) and started - self._changed_at > QUIET_SECONDS
        if self._sweep.is_done or not (is_idle or started >= self._sweep_at):
            return await self._regroup(graph, np.sort(self._waiting[:DEVICES_AT_ONCE]))
        page = await self._sweep.next_page(graph, DEVICES_AT_ONCE * (4 if is_idle else 1))
        devices = distinct(np.concatenate([page.devices, page.within(self._table.device)]))
        changes = await self._regroup(graph, devices[~among(devices, self._current)])
        self._sweep.finish(page)
        self._sweep_at = started + (1 + SWEEP_REST) * (time.monotonic() - started)
        return changes

    def _notice_changes(self, graph: ShardedGraph) -> None:
        erasures, held = self._control.erasures, self._table.device
        version = self._version_of(graph)
        if version != self.graph_version:
            self.graph_version, self._current, self._changed_at = version, NO_KEYS, time.monotonic()
            self._sweep.extend()
        if graph.touched is None:
            self._search.extend()
        elif len(touched := distinct(graph.touched.devices)):
            self._changed_at = time.monotonic()
            self._wait_for(touched[~among(touched, held) | among(touched, self._alone)])
        if erasures.version != self._erasures.version:
            refused = erasures.retracted.last_slots(held) > self._erasures.retracted.last_slots(held)
            self._wait_for(np.concatenate([held[erasures.for_good.find(held)[0]], held[refused]]))
        self._cursors, self._erasures = graph.cursors, erasures

    async def _regroup(self, graph: ShardedGraph, devices: Keys) -> list[Change[HouseholdRecord]]:
        if not len(devices):
            return []
        found = await regroup(graph, self._read_all, devices, self._cipher, self._clock())
        moved_here = found.moves.device[self._owns(found.moves.device)]
        moved_elsewhere = found.moves.device[~self._owns(found.moves.device)]
        if len(moved_elsewhere):
            await self._read_all(HouseholdRead(devices=moved_elsewhere, outdated=True))
        # Events go first, so a crash can repeat one but not lose it. Nothing counts as done before this point.
        await self._announce(HouseholdEvent.of(found.moves.of(moved_here), self._clock()))
        changes = self._keep(found, gone=devices[~among(devices, found.members.device)])
        # Workers that move parts of a household at once can disagree, so each looks again until all agree.
        disputed = distinct(found.members.of(moved_elsewhere).household)
        self._wait_for(found.members.device[among(found.members.household, disputed)])
        return changes

    def _keep(self, found: Regrouped, gone: Keys) -> list[Change[HouseholdRecord]]:
        own = found.members.take(self._owns(found.members.device))
        done = distinct(np.concatenate([own.device, gone]))
        self._waiting = self._waiting[~among(self._waiting, done)]
        self._current = _replaced(self._current, done, done)
        self._alone = _replaced(self._alone, done, found.alone[self._owns(found.alone)])

        is_same, at = find(own.device, self._table.device)
        old, new = self._table.take(at), own.take(is_same)
        is_same[is_same.copy()] = (old.household == new.household) & (old.kind == new.kind)
        news, gone = own.take(~is_same), self._table.of(gone).device
        if len(news.device) or len(gone):
            self._table = updated(self._table, news, gone)
        devices, values = np.concatenate([news.device, gone]), [*HouseholdRecord.of(news), *[None] * len(gone)]
        return list(map(Change, shard_of(devices, self._partitions).tolist(), key_texts(devices), values))

    def _apply_observed(self) -> None:
        if self._observed:
            devices = np.fromiter(self._observed, np.uint64)
            self._table = updated(self._table, HouseholdRecord.table(filter(None, self._observed.values())), devices)
            self._observed = {}
            if self.graph_version:  # Before the first step, it reads its own past, which the first sweep checks.
                self._wait_for(devices)

    def _wait_for(self, devices: Keys) -> None:
        devices = distinct(devices[self._owns(devices)])
        self._current = _replaced(self._current, devices, NO_KEYS)
        self._waiting = np.concatenate([devices, self._waiting[~among(self._waiting, devices)]])
        if len(self._waiting) > MOST_WAITING:
            self._waiting = self._waiting[:MOST_WAITING]
            self._sweep.extend()


def _replaced(keys: Keys, out: Keys, into: Keys) -> Keys:
    """Sorted keys without some and with others, which are sorted too."""
    keys = np.delete(keys, find(out, keys)[1])
    return np.insert(keys, keys.searchsorted(into), into)

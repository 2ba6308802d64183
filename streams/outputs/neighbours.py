"""The scoring stage: keeps each seed's published list within 1% of the truth.

A seed is scored again when its device or one of its locations is touched. Everything else that can
move a strength (a weight drifting, a visit expiring, an erasure, a neighbour's other visits) ends in
a recount, and every recount is followed by a sweep of all seeds.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Ints, Mask, among, distinct, find
from geosim.scoring.network import Query
from geosim.scoring.ranking import Ranking
from geosim.scoring.reach import Reach, lists
from geosim.scoring.slots import Span
from geosim.scoring.visits import Visits
from geosim.streams.model.answers import Update
from geosim.streams.model.frames import shard_of
from geosim.streams.model.keys import key_text
from geosim.streams.outputs.lists import PackedList, packed_lists
from geosim.streams.outputs.seeds import seeds_of
from geosim.streams.runtime.clock import Clock
from geosim.streams.store.census import Stamp
from geosim.streams.store.control import Control
from geosim.streams.store.graph import Host, ShardedGraph

SEEDS_AT_ONCE = 25_000
ENTRIES_AT_ONCE = 2_500_000
HOTSPOT_TIES = 50
"""So many devices tie at a list's end only where a crowd shares a location."""

_NEW, _CLEAN = 0, np.iinfo(np.int64).max


class Change(NamedTuple):
    campaign: str
    seed: int
    update: Update | None
    """None when the seed has gone."""


class Basis(NamedTuple):
    """The state of the network that a sweep began on."""

    stamps: list[Stamp | None]
    span: Span
    erasures: int


class _Campaign:
    def __init__(self) -> None:
        self.reach = Reach(Query())
        self.found_from: tuple[object, ...] = ()
        """What `seeds` was worked out from."""
        self.seeds = NO_KEYS
        self.due: Ints = np.empty(0, np.int64)
        """The round since which each seed has waited to be scored."""
        self.pressing: Mask = np.empty(0, np.bool_)
        """Which of them wait for more than a sweep."""
        self.watcher, self.watched = NO_KEYS, NO_KEYS
        """Each seed beside each of its locations."""
        self.at_hotspots = NO_KEYS
        self.sent: dict[int, PackedList] = {}
        self.observed = False
        self.shrunk = False
        """Whether `sent` may hold seeds that have gone."""

    def mark(self, seeds: Mask | slice, round_: int, *, sweep: bool = False) -> None:
        self.due[seeds] = np.minimum(self.due[seeds], round_)
        self.pressing[seeds] |= not sweep


class Scorer:
    """Owns the seeds whose keys fall in some partitions."""

    def __init__(self, control: Control, owned: Sequence[int], partitions: int, clock: Clock) -> None:
        self._control = control
        self._owned = np.isin(np.arange(partitions), owned)
        self._clock = clock
        self._campaigns: dict[str, _Campaign] = {}
        self._cursors: list[int] = []
        self._round = 0
        self.basis: Basis | None = None

    @property
    def waiting(self) -> bool:
        return any((campaign.due != _CLEAN).any() for campaign in self._campaigns.values())

    @property
    def has_newcomers(self) -> bool:
        return any((campaign.due == _NEW).any() for campaign in self._campaigns.values())

    def observe(self, name: str, seed: int, update: Update | None) -> None:
        """Takes a record of the output topic as the last one sent, and checks it in the next round."""
        campaign = self._campaigns.setdefault(name, _Campaign())
        campaign.observed = campaign.shrunk = True
        if update is None:
            campaign.sent.pop(seed, None)
            return
        campaign.sent[seed] = PackedList.of(update)

    async def round(self, hosts: Sequence[Host], span: Span, *, quick: bool = False) -> list[Change]:
        """Scores the seeds that have waited longest. If a host is unavailable, they go on waiting.

        A quick round passes over sweeps and seeds at hotspots, if other seeds wait: those take most of the time.
        """
        self._round += 1
        graph = await ShardedGraph.open(hosts, span, self._cursors)
        self._cursors = graph.cursors
        self._mark(graph)
        await self._follow_control(graph)
        # Nothing counts as sent until every read has succeeded.
        picked = (quick and list(self._longest_waiting(quick=True))) or list(self._longest_waiting(quick=False))
        scored = [(name, chosen, await self._score(graph, name, chosen)) for name, chosen in picked]
        changes = [change for name, chosen, result in scored for change in self._changes(name, chosen, *result)]
        return [*changes, *self._departures()]

    async def _follow_control(self, graph: ShardedGraph) -> None:
        control, now = self._control, self._clock()
        for name in {*control.campaigns, *self._campaigns}:
            campaign, plan = self._campaigns.setdefault(name, _Campaign()), control.plan(name)
            found_from = (control.revision, plan.has_expired(now), plan.has_rules and self.basis)
            if found_from != campaign.found_from:
                seeds = await seeds_of(graph, plan, control.seeds(name), now, self._owned.nonzero()[0].tolist())
                seeds = seeds[self._owned[shard_of(seeds, len(self._owned))]]
                due, pressing = np.full(len(seeds), _NEW), np.ones(len(seeds), np.bool_)
                stayed, at = find(seeds, campaign.seeds)
                due[stayed], pressing[stayed] = campaign.due[at], campaign.pressing[at]
                campaign.shrunk |= len(at) < len(campaign.seeds)
                campaign.found_from, campaign.seeds, campaign.due, campaign.pressing = found_from, seeds, due, pressing
            if (reach := plan.reach(control.model)) != campaign.reach:
                campaign.reach = reach
                campaign.mark(slice(None), self._round)

    def _mark(self, graph: ShardedGraph) -> None:
        basis = Basis(graph.stamps, graph.span, self._control.erasures.version)
        touched, sweep, self.basis = graph.touched, basis != self.basis, basis
        devices, locations = map(distinct, touched or (NO_KEYS, NO_KEYS))
        locations = locations[~among(locations, graph.crowded)]
        for campaign in self._campaigns.values():
            if sweep:
                campaign.mark(slice(None), self._round, sweep=True)
            if touched is None or campaign.observed:
                campaign.mark(slice(None), self._round)
                campaign.observed = False
            elif len(devices) or len(locations):
                nearby = distinct(campaign.watcher[among(campaign.watched, locations)])
                campaign.mark(among(campaign.seeds, devices) | among(campaign.seeds, nearby), self._round)

    def _longest_waiting(self, *, quick: bool) -> Iterator[tuple[str, Ints]]:
        room = ENTRIES_AT_ONCE
        for name, campaign in sorted(self._campaigns.items(), key=lambda item: item[1].due.min(initial=_CLEAN)):
            due = (campaign.due != _CLEAN).nonzero()[0]
            if quick:
                due = due[campaign.pressing[due] & ~among(campaign.seeds[due], campaign.at_hotspots)]
            each = max(campaign.reach.entries, ENTRIES_AT_ONCE // SEEDS_AT_ONCE)
            if len(chosen := np.sort(due[campaign.due[due].argsort(kind="stable")[: room // each]])):
                room -= len(chosen) * each
                yield name, chosen

    async def _score(self, graph: ShardedGraph, name: str, chosen: Ints) -> tuple[Ranking, Visits]:
        campaign = self._campaigns[name]
        return await lists(graph, campaign.seeds[chosen], campaign.reach)

    def _changes(self, name: str, chosen: Ints, ranking: Ranking, profiles: Visits) -> list[Change]:
        campaign = self._campaigns[name]
        seeds = campaign.seeds[chosen]
        campaign.due[chosen], campaign.pressing[chosen] = _CLEAN, False
        elsewhere = campaign.at_hotspots[~among(campaign.at_hotspots, seeds)]
        campaign.at_hotspots = np.sort(np.concatenate([elsewhere, seeds[ranking.tied > HOTSPOT_TIES]]))
        others = ~among(campaign.watcher, seeds) & among(campaign.watcher, campaign.seeds)
        campaign.watcher = np.concatenate([campaign.watcher[others], profiles.key])
        campaign.watched = np.concatenate([campaign.watched[others], profiles.other])

        changes, metric, now = [], campaign.reach.query.metric, self._clock()
        for seed, new in zip(seeds.tolist(), packed_lists(ranking, metric), strict=True):
            old = campaign.sent.get(seed)
            if old is None or not old.stands_for(new):
                campaign.sent[seed] = new
                changes.append(Change(name, seed, Update(name, key_text(seed), metric, now, new.tied, new.entries())))
        return changes

    def _departures(self) -> Iterator[Change]:
        for name, campaign in self._campaigns.items():
            if campaign.shrunk:
                campaign.shrunk = False
                for seed in campaign.sent.keys() - campaign.seeds.tolist():
                    del campaign.sent[seed]
                    yield Change(name, seed, None)

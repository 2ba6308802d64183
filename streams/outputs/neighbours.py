"""Neighbour lists: keeps each seed's published list within 1% of the truth.

A seed is scored again when its device or one of its locations is touched. Everything else that can
move a strength (a weight drifting, a visit expiring, an erasure, a neighbour's other visits) ends in
a recount, and every recount is followed by a sweep of all seeds.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Ints, Keys, Mask, among, distinct, find
from geosim.scoring.network import Query
from geosim.scoring.ranking import Ranking
from geosim.scoring.reach import Reach, lists
from geosim.scoring.slots import Span
from geosim.scoring.visits import Visits
from geosim.streams.model.answers import Update
from geosim.streams.model.frames import shard_of
from geosim.streams.model.keys import campaign_and_key, key_text
from geosim.streams.outputs import link_limit
from geosim.streams.outputs.link_limit import Growth
from geosim.streams.outputs.lists import PackedList, packed_lists
from geosim.streams.outputs.output import Change, Output
from geosim.streams.outputs.seeds import seeds_of
from geosim.streams.runtime.clock import Clock
from geosim.streams.store.control import Control
from geosim.streams.store.graph import Host, ShardedGraph

SEEDS_AT_ONCE = 25_000
ENTRIES_AT_ONCE = 2_500_000
HOTSPOT_TIES = 50
"""So many devices tie at a list's end only where a crowd shares a location."""

_NEW, _CLEAN = 0, np.iinfo(np.int64).max


class _Campaign:
    def __init__(self) -> None:
        self.reach = Reach(Query())
        self.found_from: tuple[object, ...] = ()
        """What `candidates` was worked out from. They are found again when this changes."""
        self.candidates = NO_KEYS
        """The seeds, also while the campaign is paused for its size."""
        self.measured_from: tuple[object, ...] = ()
        self.growth = Growth.WITHIN
        self.is_paused = False
        self.seeds = NO_KEYS
        self.due: Ints = np.empty(0, np.int64)
        """For each seed, the step since which it has waited to be scored, or _NEW, or _CLEAN."""
        self.touched: Mask = np.empty(0, np.bool_)
        """True for seeds whose own visits or locations changed; the rest are only due for the sweep of all seeds."""
        self.visitor, self.visited = NO_KEYS, NO_KEYS
        """A row for each location of each seed: the seed, and the location."""
        self.at_hotspots = NO_KEYS
        self.sent: dict[int, PackedList] = {}
        self.observed = False
        """Whether `sent` has taken records from the topic that have not been checked."""
        self.may_have_lost_seeds = False
        """Whether `sent` may hold seeds that have gone."""

    def take_seeds(self, seeds: Keys) -> None:
        due, touched = np.full(len(seeds), _NEW), np.ones(len(seeds), np.bool_)
        stayed, at = find(seeds, self.seeds)
        due[stayed], touched[stayed] = self.due[at], self.touched[at]
        self.may_have_lost_seeds |= len(at) < len(self.seeds)
        self.seeds, self.due, self.touched = seeds, due, touched

    def mark(self, seeds: Mask | slice, step: int, *, sweep: bool = False) -> None:
        self.due[seeds] = np.minimum(self.due[seeds], step)
        self.touched[seeds] |= not sweep


class NeighbourLists(Output[Update]):
    """A seed's list is in the partition of the shard that has its key."""

    name = "neighbours"
    record = Update
    time_share = 0.04

    def __init__(self, control: Control, owned: Sequence[int], partitions: int, clock: Clock) -> None:
        super().__init__(control, owned, partitions, clock)
        self._campaigns: dict[str, _Campaign] = {}
        self._cursors: list[int] = []
        self._step = 0

    @property
    def has_work(self) -> bool:
        return any((campaign.due != _CLEAN).any() for campaign in self._campaigns.values())

    @property
    def has_urgent_work(self) -> bool:
        """Whether a new seed has no list yet."""
        return any((campaign.due == _NEW).any() for campaign in self._campaigns.values())

    @property
    def notices(self) -> list[str]:
        over = {name: one for name, one in self._campaigns.items() if one.growth is not Growth.WITHIN}
        return [link_limit.notice(name, paused=one.is_paused) for name, one in over.items()]

    def observe(self, key: str, value: Update | None) -> None:
        name, seed = campaign_and_key(key)
        campaign = self._campaigns.setdefault(name, _Campaign())
        campaign.observed = campaign.may_have_lost_seeds = True
        if value is None:
            campaign.sent.pop(seed, None)
            return
        campaign.sent[seed] = PackedList.of(value)

    async def step(self, hosts: Sequence[Host], span: Span, *, quick: bool = False) -> list[Change[Update]]:
        """Scores the seeds that have waited longest. Sweeps and seeds at hotspots are the slow work."""
        self._step += 1
        graph = await ShardedGraph.open(hosts, span, self._cursors)
        self._cursors = graph.cursors
        self._mark(graph)
        await self._follow_control(graph)
        # Nothing counts as sent until every read has succeeded.
        picked = list(self._longest_waiting(quick=True)) if quick else []
        picked = picked or list(self._longest_waiting(quick=False))
        scored = [(name, chosen, await self._score(graph, name, chosen)) for name, chosen in picked]
        changes = [change for name, chosen, result in scored for change in self._changes(name, chosen, *result)]
        return [*changes, *self._departures()]

    async def _follow_control(self, graph: ShardedGraph) -> None:
        control, now = self._control, self._clock()
        for name in {*control.campaigns, *self._campaigns}:
            campaign, plan = self._campaigns.setdefault(name, _Campaign()), control.plan(name)
            found_from = (control.revision, plan.has_expired(now), plan.has_rules and self.graph_version)
            if found_from != campaign.found_from:
                seeds = await seeds_of(graph, plan, control.seeds(name), now, self._owned)
                campaign.candidates = seeds[self._owns(seeds)]
                campaign.found_from = found_from
            if (reach := plan.reach(control.model)) != campaign.reach:
                campaign.reach = reach
                campaign.mark(slice(None), self._step)
            if (measured_from := (found_from, self.graph_version)) != campaign.measured_from:
                await self._admit(graph, campaign)
                campaign.measured_from = measured_from

    async def _admit(self, graph: ShardedGraph, campaign: _Campaign) -> None:
        """A campaign that is far over its limits has no seeds, until it is within them again."""
        share = len(self._owned) / self._partitions
        growth = campaign.growth = await link_limit.growth(graph, campaign.candidates, campaign.reach, share)
        campaign.is_paused = growth is Growth.FAR_OVER or (growth is Growth.OVER and campaign.is_paused)
        if (seeds := NO_KEYS if campaign.is_paused else campaign.candidates) is not campaign.seeds:
            campaign.take_seeds(seeds)

    def _mark(self, graph: ShardedGraph) -> None:
        version = self._version_of(graph)
        touched, sweep = graph.touched, version != self.graph_version
        self.graph_version = version
        devices, locations = map(distinct, touched or (NO_KEYS, NO_KEYS))
        locations = locations[~among(locations, graph.crowded)]
        for campaign in self._campaigns.values():
            if sweep:
                campaign.mark(slice(None), self._step, sweep=True)
            if touched is None or campaign.observed:
                campaign.mark(slice(None), self._step)
                campaign.observed = False
            elif len(devices) or len(locations):
                nearby = distinct(campaign.visitor[among(campaign.visited, locations)])
                campaign.mark(among(campaign.seeds, devices) | among(campaign.seeds, nearby), self._step)

    def _longest_waiting(self, *, quick: bool) -> Iterator[tuple[str, Ints]]:
        room = ENTRIES_AT_ONCE
        for name, campaign in sorted(self._campaigns.items(), key=lambda item: item[1].due.min(initial=_CLEAN)):
            due = (campaign.due != _CLEAN).nonzero()[0]
            if quick:
                due = due[campaign.touched[due] & ~among(campaign.seeds[due], campaign.at_hotspots)]
            each = max(campaign.reach.entries, ENTRIES_AT_ONCE // SEEDS_AT_ONCE)
            longest_first = due[campaign.due[due].argsort(kind="stable")]
            if len(chosen := np.sort(longest_first[: room // each])):
                room -= len(chosen) * each
                yield name, chosen

    async def _score(self, graph: ShardedGraph, name: str, chosen: Ints) -> tuple[Ranking, Visits]:
        campaign = self._campaigns[name]
        return await lists(graph, campaign.seeds[chosen], campaign.reach)

    def _changes(self, name: str, chosen: Ints, ranking: Ranking, profiles: Visits) -> list[Change[Update]]:
        campaign = self._campaigns[name]
        seeds = campaign.seeds[chosen]
        campaign.due[chosen], campaign.touched[chosen] = _CLEAN, False
        elsewhere = campaign.at_hotspots[~among(campaign.at_hotspots, seeds)]
        campaign.at_hotspots = np.sort(np.concatenate([elsewhere, seeds[ranking.tied > HOTSPOT_TIES]]))
        others = ~among(campaign.visitor, seeds) & among(campaign.visitor, campaign.seeds)
        campaign.visitor = np.concatenate([campaign.visitor[others], profiles.key])
        campaign.visited = np.concatenate([campaign.visited[others], profiles.other])

        changes, metric, now = [], campaign.reach.metric, self._clock()
        partitions = shard_of(seeds, self._partitions).tolist()
        for seed, partition, new in zip(seeds.tolist(), partitions, packed_lists(ranking, metric), strict=True):
            old = campaign.sent.get(seed)
            if old is None or not old.stands_for(new):
                campaign.sent[seed] = new
                update = Update(name, key_text(seed), metric, now, new.tied, new.entries())
                changes.append(Change(partition, f"{name}/{update.seed}", update))
        return changes

    def _departures(self) -> Iterator[Change[Update]]:
        for name, campaign in self._campaigns.items():
            if campaign.may_have_lost_seeds:
                campaign.may_have_lost_seeds = False
                gone = np.fromiter(campaign.sent.keys() - campaign.seeds.tolist(), np.uint64)
                for seed, partition in zip(gone.tolist(), shard_of(gone, self._partitions).tolist(), strict=True):
                    del campaign.sent[seed]
                    yield Change(partition, f"{name}/{key_text(seed)}", None)

"""A whole network in memory, so that studies score with the engine's own code."""

from collections.abc import AsyncIterator

import numpy as np

from geosim.scoring.arrays import Ints, Keys, among, distinct, portions, ranges
from geosim.scoring.guards import Limits
from geosim.scoring.kinds import DeviceKinds, usual_kinds
from geosim.scoring.network import Query, neighbours
from geosim.scoring.ranking import Ranking
from geosim.scoring.visits import NO_VISITS, Visits

PAIRS_HELD = 2_000_000
"""Whole neighbour lists are kept for about this many pairs at a time."""


class MemoryGraph:
    """A `scoring.network.Graph` over folded profiles. None of its reads waits on an event loop."""

    def __init__(self, visits: Visits, limits: Limits, kinds: Visits = NO_VISITS) -> None:
        """`kinds` has folded rows of devices and the `DeviceKind`s that they reported."""
        self.kind_reports = kinds.timed("any")
        self.visits = visits
        self.limits = limits
        self.by_location = transposed(visits)
        self.keys = visits.fanout()[0]
        self.devices = len(self.keys)
        self.over_limit = limits.over_limit(visits)
        self.crowded = limits.crowded(self.by_location)
        self._tables: dict[tuple[str, str], Visits] = {}

    async def profiles(self, devices: Keys, timing: str) -> Visits:
        return rows_of(self._table("profiles", timing), devices)

    async def visitors(self, locations: Keys, timing: str) -> Visits:
        return rows_of(self._table("visitors", timing), locations[~among(locations, self.crowded)])

    async def popularity(self, locations: Keys, timing: str) -> Visits:
        return rows_of(self._table("popularity", timing), locations)

    async def kinds(self, devices: Keys) -> DeviceKinds:
        return usual_kinds(rows_of(self.kind_reports, distinct(devices)), devices)

    def work(self, seeds: Keys) -> Ints:
        """An upper bound on each seed's number of neighbours under every timing; 0 if it has none under `any`."""
        own, sizes = rows_of(self._table("profiles", "any"), seeds), self._table("popularity", "any")
        own = own.where(~among(own.other, self.crowded) & ~among(own.key, self.over_limit))
        others = sizes.count[sizes.key.searchsorted(own.other)] - 1
        return np.bincount(seeds.searchsorted(own.key), others, len(seeds)).astype(np.int64)

    async def lists(self, seeds: Keys, query: Query) -> AsyncIterator[tuple[slice, Ranking]]:
        """All the neighbours of sorted, distinct seeds, for some of the seeds at a time."""
        for some in portions(self.work(seeds), PAIRS_HELD):
            yield some, (await neighbours(self, seeds[some], query._replace(top=0)))[0]

    def _table(self, name: str, timing: str) -> Visits:
        if (name, timing) not in self._tables:
            if name == "popularity":
                self._tables[name, timing] = self._table("visitors", timing).degrees()
            else:
                self._tables[name, timing] = (self.visits if name == "profiles" else self.by_location).timed(timing)
        return self._tables[name, timing]


def rows_of(table: Visits, keys: Keys) -> Visits:
    starts = table.key.searchsorted(keys)
    return table[ranges(starts, table.key.searchsorted(keys, "right") - starts)]


def transposed(visits: Visits) -> Visits:
    return Visits(visits.other, visits.key, visits.slot, visits.count).folded()


def sample(keys: Keys, size: int, chance: np.random.Generator) -> Keys:
    """Some of the sorted keys, still sorted. A size of 0 takes all."""
    return np.sort(chance.choice(keys, size, replace=False)) if 0 < size < len(keys) else keys

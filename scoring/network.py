"""The neighbours of many seeds at once, pulled through one small read interface.

Nothing is stored per pair of devices: pairs are formed here, a bounded number at a time.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from scoring.arrays import (
    Column,
    Floats,
    Ints,
    Keys,
    Mask,
    among,
    distinct,
    find,
    groups,
    order,
    portions,
    ranges,
    ranks,
)
from scoring.metrics import METRICS, Metric, weights
from scoring.ranking import Ranking, rank
from scoring.visits import Visits

PAIRS_AT_ONCE = 1 << 17


class Query(NamedTuple):
    metric: str = "count_w"
    timing: str = "any"
    top: int = 10
    model: tuple[float, ...] = ()


class Graph(Protocol):
    """One slot range of the network. Reads take sorted, distinct keys and give `Visits.timed` rows."""

    @property
    def devices(self) -> int:
        """`n`, at the last recount."""

    @property
    def over_limit(self) -> Keys:
        """The over-limit devices at the last recount, sorted."""

    async def profiles(self, devices: Keys, timing: str) -> Visits: ...

    async def visitors(self, locations: Keys, timing: str) -> Visits:
        """Leaves out crowded locations."""

    async def popularity(self, locations: Keys, timing: str) -> Visits:
        """`n_i` of each token, as `Visits.degrees` gives it."""


async def neighbours(graph: Graph, seeds: Keys, query: Query) -> tuple[Ranking, Visits]:
    """The lists of sorted, distinct seeds, and the seeds' own profiles."""
    metric = METRICS[query.metric]
    profiles = await graph.profiles(seeds, query.timing)
    own = profiles.where(~among(profiles.key, graph.over_limit))
    links = _Links.between(graph, own, await graph.visitors(distinct(own.other), query.timing))
    norms = await _Norms.read(graph, links, metric, query.timing) if metric.needs_profiles else None

    seed = seeds.searchsorted(links.seed)
    work = np.bincount(seed, links.size, len(seeds)).astype(np.int64)
    lists = []
    for some in portions(work, PAIRS_AT_ONCE):
        rows = slice(*seed.searchsorted([some.start, some.stop]))
        lists.append(_score(links, rows, seed[rows] - some.start, len(seeds[some]), query, norms))
    return Ranking.join(lists), profiles


@dataclass(frozen=True)
class _Links:
    """Seeds' tokens joined to the visitors of those tokens."""

    # A row for each token of a seed that is not crowded, in order of seed.
    seed: Keys
    seed_number: Ints
    seed_count: Floats
    weight: Floats
    start: Ints
    size: Ints
    # A row for each visitor of a token, which `start` and `size` point into.
    visitor_number: Ints
    visitor_count: Floats
    devices: Keys
    """What the numbers stand for. They sort as the keys do, in far fewer bits."""
    unlinked: Visits
    """The seeds' tokens at crowded locations."""

    @staticmethod
    def between(graph: Graph, own: Visits, visitors: Visits) -> "_Links":
        if visitors.slot.any():
            visitors = visitors[order(visitors.key, visitors.slot)]
        starts, popularity = groups(visitors.key, visitors.slot)
        linked, token = _match(own.other, own.slot, visitors.key[starts], visitors.slot[starts])
        mine = own.where(linked)

        # Over-limit visitors count in n_i, and then drop out.
        allowed = ~among(visitors.other, graph.over_limit)
        before = np.append(0, allowed.cumsum())
        visitors = visitors.where(allowed)
        start = before[starts[token]]
        devices, numbers = ranks(np.concatenate([mine.key, visitors.other]))
        return _Links(
            seed=mine.key,
            seed_number=numbers[: len(mine)],
            seed_count=mine.count.astype(np.float64),
            weight=weights(graph.devices, popularity[token].astype(np.float64)),
            start=start,
            size=before[(starts + popularity)[token]] - start,
            visitor_number=numbers[len(mine) :],
            visitor_count=visitors.count.astype(np.float64),
            devices=devices,
            unlinked=own.where(~linked),
        )


@dataclass(frozen=True)
class _Norms:
    """What cosine and Jaccard need from whole profiles, by device number."""

    own: Floats
    """A profile's sum with itself."""
    crowded_device: Ints
    crowded_token: Ints
    crowded_term: Floats
    """The tokens that some seed has at a crowded location, wherever they occur, in order of device."""

    @staticmethod
    async def read(graph: Graph, links: _Links, metric: Metric, timing: str) -> "_Norms":
        profiles = await graph.profiles(links.devices, timing)
        weight = np.zeros(len(profiles))
        if metric.power:
            tokens = await graph.popularity(distinct(profiles.other), timing)
            known, token = _match(profiles.other, profiles.slot, tokens.key, tokens.slot)
            weight[known] = weights(graph.devices, tokens.count[token].astype(np.float64))
        counts = profiles.count.astype(np.float64)
        terms = metric.contributions(counts, counts, weight)
        device = links.devices.searchsorted(profiles.key)

        apart = links.unlinked
        tokens = Visits(apart.other, apart.key, apart.slot, apart.count).degrees()
        crowded, token = _match(profiles.other, profiles.slot, tokens.key, tokens.slot)
        own = np.bincount(device, terms, len(links.devices)).astype(np.float64)
        return _Norms(own, device[crowded], token, terms[crowded])

    def unlinked(self, seed: Ints, neighbour: Ints) -> Floats:
        """Each pair's sum over the crowded tokens that both have."""
        counts = np.bincount(self.crowded_device, minlength=len(self.own))
        sizes = counts[seed]
        rows = ranges((counts.cumsum() - counts)[seed], sizes)
        pair = np.arange(len(seed)).repeat(sizes)
        both = among(neighbour[pair] << 32 | self.crowded_token[rows], self.crowded_device << 32 | self.crowded_token)
        return np.bincount(pair[both], self.crowded_term[rows[both]], len(seed)).astype(np.float64)


def _score(links: _Links, rows: slice, seed: Ints, seeds: int, query: Query, norms: _Norms | None) -> Ranking:
    """Forms, scores and ranks the pairs of some seeds, whose tokens are `rows` of the links."""
    metric = METRICS[query.metric]
    size = links.size[rows]
    mine = np.arange(rows.start, rows.stop).repeat(size)
    theirs = ranges(links.start[rows], size)
    seed, neighbour = seed.repeat(size), links.visitor_number[theirs]
    others = (neighbour != links.seed_number[mine]).nonzero()[0]
    by_pair = others[order(seed[others], neighbour[others])]
    mine, theirs, seed, neighbour = mine[by_pair], theirs[by_pair], seed[by_pair], neighbour[by_pair]
    starts, shared = groups(seed, neighbour)
    pair = np.arange(len(starts)).repeat(shared)

    def total(column: Floats) -> Floats:
        return np.bincount(pair, column, len(starts)).astype(np.float64, copy=False)

    x, y = links.seed_count[mine], links.visitor_count[theirs]
    strength = metric.strengths(total, x, y, links.weight[mine])
    neighbour = neighbour[starts]
    if norms:
        number = links.seed_number[mine[starts]]
        unlinked = norms.unlinked(number, neighbour)
        strength = metric.normalised(strength, norms.own[number], norms.own[neighbour], unlinked)
    freq_min = total(np.minimum(x, y)).astype(np.int64)
    return rank(seeds, seed[starts], links.devices[neighbour], strength, freq_min, shared, query.top)


def _match(location: Keys, period: Column, locations: Keys, periods: Column) -> tuple[Mask, Ints]:
    """`find`, for tokens among sorted, distinct tokens."""
    number = ranks(np.concatenate([location, locations]))[1] << 32
    return find(number[: len(location)] | period, number[len(location) :] | periods)

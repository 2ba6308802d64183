"""The neighbours of many seeds at once, pulled through one small read interface.

Nothing is stored per pair of devices: pairs are formed here, a bounded number at a time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from geosim.scoring import match
from geosim.scoring.arrays import Floats, Ints, Keys, among, distinct, ranges
from geosim.scoring.kinds import DeviceKinds
from geosim.scoring.links import Links, find_tokens
from geosim.scoring.metrics import METRICS, Metric, weights
from geosim.scoring.ranking import Ranking, rank
from geosim.scoring.visits import Visits

PAIRS_AT_ONCE = 1 << 15
MOST_ENTRIES = 20_000_000
"""What users may ask for in all the lists of one call, at 24 bytes each."""


class TooLargeError(Exception):
    """The answer would have too many entries."""

    def __init__(self, most: float) -> None:
        self.most = most


class Query(NamedTuple):
    metric: str = "count_w"
    timing: str = "any"
    top: int = 10
    model: tuple[float, ...] = ()
    """The weights of `match`, or none for the shipped ones."""
    kinds: tuple[int, ...] = ()
    """The `DeviceKind`s that a neighbour may have, or none for any."""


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

    async def kinds(self, devices: Keys) -> DeviceKinds:
        """The usual kind of each device. These keys may come in any order, and repeat."""


async def neighbours(graph: Graph, seeds: Keys, query: Query, most: float = math.inf) -> tuple[Ranking, Visits]:
    """The lists of sorted, distinct seeds, and the seeds' own profiles."""
    metric = METRICS[query.metric]
    links, profiles = await _link(graph, seeds, query.timing)
    traits = await _traits(graph, links, query.timing) if metric.normaliser == "model" else None
    norms = await _Norms.read(graph, links, metric, query.timing) if metric.needs_profiles else None
    weight = weights(graph.devices, links.popularity)

    kinds = await graph.kinds(links.devices)
    lists, entries = [], 0
    for pairs in links.pairs(seeds, PAIRS_AT_ONCE):
        x, y = links.seed_count.take(pairs.mine), links.visitor_count.take(pairs.theirs)
        seed, neighbour = pairs.seed_number, pairs.neighbour_number
        if traits:
            strength = match.probability(traits.signs(links, pairs), query.model)
        else:
            strength = metric.strengths(pairs.total, x, y, weight.take(pairs.mine))
        if norms:
            unlinked = norms.unlinked(seed, neighbour)
            strength = metric.normalised(strength, norms.own[seed], norms.own[neighbour], unlinked)
        freq_min = pairs.total(np.minimum(x, y)).astype(np.int64)
        wanted = np.isin(kinds[neighbour], query.kinds) if query.kinds else slice(None)
        scored = pairs.seed[wanted], neighbour[wanted], strength[wanted], freq_min[wanted], pairs.shared[wanted]
        ranked = rank(len(seeds[pairs.seeds]), *scored, query.top)
        lists.append(replace(ranked, device=links.devices[ranked.device], kind=kinds[ranked.device]))
        if (entries := entries + len(lists[-1].device)) > most:
            raise TooLargeError(most)
    return Ranking.join(lists), profiles


async def signs(graph: Graph, seeds: Keys, timing: str) -> Iterator[tuple[Keys, Keys, Floats]]:
    """What `match` weighs, for fitting it: seed, neighbour and signs of all pairs, some whole seeds at a time."""
    links, _ = await _link(graph, seeds, timing)
    traits = await _traits(graph, links, timing)
    return (
        (links.devices[pairs.seed_number], links.devices[pairs.neighbour_number], traits.signs(links, pairs))
        for pairs in links.pairs(seeds, PAIRS_AT_ONCE)
    )


async def _link(graph: Graph, seeds: Keys, timing: str) -> tuple[Links, Visits]:
    profiles = await graph.profiles(seeds, timing)
    own = profiles.where(~among(profiles.key, graph.over_limit))
    return Links.between(own, await graph.visitors(distinct(own.other), timing), graph.over_limit), profiles


async def _traits(graph: Graph, links: Links, timing: str) -> match.Traits:
    sightings = await graph.profiles(links.devices, "slot")
    profiles = sightings.timed(timing)
    return match.Traits.of(links.devices, sightings, profiles, await _popularity(graph, profiles, timing, unknown=1))


async def _popularity(graph: Graph, profiles: Visits, timing: str, unknown: float) -> Floats:
    """`n_i` for each row. While input flows, a row may reach its device's shard before its location's."""
    tokens = await graph.popularity(distinct(profiles.other), timing)
    known, token = find_tokens(profiles.other, profiles.slot, tokens.key, tokens.slot)
    popularity = np.full(len(profiles), unknown, np.float64)
    popularity[known] = tokens.count[token]
    return popularity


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
    async def read(graph: Graph, links: Links, metric: Metric, timing: str) -> "_Norms":
        profiles = await graph.profiles(links.devices, timing)
        weight = np.zeros(len(profiles))
        if metric.power:
            weight = weights(graph.devices, await _popularity(graph, profiles, timing, unknown=np.inf))
        counts = profiles.count.astype(np.float64)
        terms = metric.contributions(counts, counts, weight)
        device = links.devices.searchsorted(profiles.key)

        apart = links.unlinked
        tokens = Visits(apart.other, apart.key, apart.slot, apart.count).degrees()
        crowded, token = find_tokens(profiles.other, profiles.slot, tokens.key, tokens.slot)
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

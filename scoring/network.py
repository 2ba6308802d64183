"""The neighbours of many seeds at once, pulled through one small read interface.

Nothing is stored per pair of devices: pairs are formed here, a bounded number at a time.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple, Protocol

import numpy as np

from geosim.scoring import match
from geosim.scoring.arrays import Floats, Ints, Keys, among, distinct
from geosim.scoring.kinds import DeviceKinds
from geosim.scoring.links import Links, Pairs, find_tokens
from geosim.scoring.metrics import METRICS, Metric, weights
from geosim.scoring.norms import Norms
from geosim.scoring.ranking import DECIMALS, Ranking, rank
from geosim.scoring.signs import Crowds, Shared, Totals, Traits, exclusiveness
from geosim.scoring.slots import AS_STORED
from geosim.scoring.stays import Stays, slot_counts
from geosim.scoring.visits import Visits

PAIRS_AT_ONCE = 1 << 15
MOST_ENTRIES = 20_000_000
"""What users may ask for in all the lists of one call, at 24 bytes each."""
_LEAST_USEFUL_FLOOR = 0.01
"""The least `min_strength` at which `match` filters pairs first. Below it, too many might pass to hold in memory."""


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
    min_strength: float = 0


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


class _Strengths(NamedTuple):
    """The pairs of some consecutive seeds, in the order that `rank` takes them."""

    seeds: int
    seed: Ints
    neighbour: Ints
    strength: Floats
    freq_min: Floats
    shared: Ints


class _Scoring(NamedTuple):
    profiles: Visits
    devices: Keys
    kinds: DeviceKinds
    """Both are by the neighbours' numbers."""
    strengths: Iterator[_Strengths]


async def neighbours(graph: Graph, seeds: Keys, query: Query, most: float = math.inf) -> tuple[Ranking, Visits]:
    """The lists of sorted, distinct seeds, and the seeds' own profiles."""
    score = _by_match if query.metric == "match" else _by_formula
    profiles, devices, kinds, strengths = await score(graph, seeds, query)
    lists, entries = [], 0
    for pairs in strengths:
        wanted = np.isin(kinds[pairs.neighbour], query.kinds) if query.kinds else slice(None)
        scored = pairs.seed[wanted], pairs.neighbour[wanted], pairs.strength[wanted]
        ranked = rank(pairs.seeds, *scored, pairs.freq_min[wanted].astype(np.int64), pairs.shared[wanted], query.top)
        ranked = ranked.heads(ranked.strength >= query.min_strength)
        lists.append(replace(ranked, device=devices[ranked.device], kind=kinds[ranked.device]))
        if (entries := entries + len(ranked.device)) > most:
            raise TooLargeError(most)
    return Ranking.join(lists), profiles


async def signs(graph: Graph, seeds: Keys, timing: str) -> Iterator[tuple[Keys, Keys, Floats]]:
    """What `match` weighs, for fitting it: seed, neighbour and signs of all pairs, some whole seeds at a time."""
    _, links, parts = await _shared(graph, seeds, timing)
    traits = await _traits(graph, links.devices, links.devices, timing)
    return (
        (links.devices[shared.seed_number], links.devices[shared.neighbour_number], np.stack(traits.signs(shared)))
        for _, shared in parts
    )


async def _by_formula(graph: Graph, seeds: Keys, query: Query) -> _Scoring:
    metric = METRICS[query.metric]
    profiles, own, visitors = await _surroundings(graph, seeds, query.timing)
    links = Links.between(own, visitors, graph.over_limit)
    norms = await _norms(graph, links, metric, query.timing) if metric.needs_profiles else None
    weight = weights(graph.devices, links.popularity)

    def score(pairs: Pairs) -> _Strengths:
        x, y = links.seed_count.take(pairs.mine), links.visitor_count.take(pairs.theirs)
        seed, neighbour = pairs.seed_number, pairs.neighbour_number
        strength = metric.strengths(pairs.total, x, y, weight.take(pairs.mine))
        if norms:
            unlinked = norms.unlinked(seed, neighbour)
            strength = metric.normalised(strength, norms.own[seed], norms.own[neighbour], unlinked)
        freq_min = pairs.total(np.minimum(x, y))
        return _Strengths(len(seeds[pairs.seeds]), pairs.seed, neighbour, strength, freq_min, pairs.shared)

    kinds = await graph.kinds(links.devices)
    return _Scoring(profiles, links.devices, kinds, map(score, links.pairs(seeds, PAIRS_AT_ONCE)))


async def _by_match(graph: Graph, seeds: Keys, query: Query) -> _Scoring:
    floor = query.min_strength - 10.0**-DECIMALS
    sightings, links, parts = await _shared(graph, seeds, query.timing, floor)
    needed = links.devices
    if floor >= _LEAST_USEFUL_FLOOR and min(match.weights_of(query.model)[:-1]) >= 0:
        of_seeds = Totals.of(links.seed_number, links.seed_count, links.popularity, len(links.devices))
        parts = [
            (seed_count, shared.where(match.probability(shared.best_signs(of_seeds), query.model) >= floor))
            for seed_count, shared in parts
        ]
        numbers = [number for _, shared in parts for number in (shared.seed_number, shared.neighbour_number)]
        needed = links.devices[distinct(np.concatenate([links.seed_number[:0], *numbers]))]
    traits = await _traits(graph, links.devices, needed, query.timing)

    def score(seed_count: int, shared: Shared) -> _Strengths:
        strength = match.probability(traits.signs(shared), query.model)
        return _Strengths(
            seed_count, shared.seed, shared.neighbour_number, strength, shared.fewest_visits, shared.locations
        )

    return _Scoring(sightings.timed(query.timing), links.devices, traits.kinds, starmap(score, parts))


async def _surroundings(graph: Graph, seeds: Keys, timing: str) -> tuple[Visits, Visits, Visits]:
    """The seeds' profiles, those of the seeds that may have neighbours, and the visitors of their locations."""
    profiles = await graph.profiles(seeds, timing)
    own = profiles.where(~among(profiles.key, graph.over_limit))
    return profiles, own, await graph.visitors(distinct(own.other), timing)


async def _shared(
    graph: Graph, seeds: Keys, timing: str, floor: float = 0
) -> tuple[Visits, Links, Iterable[tuple[int, Shared]]]:
    """The seeds' sightings and links, and their pairs for some seeds at a time.

    Pairs that share only busy locations, and so cannot reach the minimum strength, are left out.
    """
    sightings, *both_sides = await _surroundings(graph, seeds, AS_STORED)
    own, visitors = (Stays.of(rows, timing) for rows in both_sides)
    links = Links.between(own.counts, visitors.counts, graph.over_limit)
    exclusive = exclusiveness(links.popularity)

    def summed(pairs: Pairs) -> tuple[int, Shared]:
        if floor > 0:
            pairs = pairs.where(pairs.total(exclusive.take(pairs.mine)) * match.MOST_HOUSEMATES >= floor)
        return len(seeds[pairs.seeds]), Shared.of(links, pairs, own, visitors)

    return sightings, links, map(summed, links.pairs(seeds, PAIRS_AT_ONCE))


async def _traits(graph: Graph, devices: Keys, needed: Keys, timing: str) -> Traits:
    """Numbered as `devices` are, and blank for those that are not `needed`."""
    sightings = await graph.profiles(needed, AS_STORED)
    counts = slot_counts(sightings, timing)
    kinds = np.zeros(len(devices), np.uint8)
    kinds[devices.searchsorted(needed)] = await graph.kinds(needed)
    by_slot = Crowds(sightings, await _popularity(graph, sightings, AS_STORED, unknown=1))
    return Traits.of(devices, kinds, by_slot, Crowds(counts, await _popularity(graph, counts, timing, unknown=1)))


async def _norms(graph: Graph, links: Links, metric: Metric, timing: str) -> Norms:
    profiles = await graph.profiles(links.devices, timing)
    weight = np.zeros(len(profiles))
    if metric.power:
        weight = weights(graph.devices, await _popularity(graph, profiles, timing, unknown=np.inf))
    return Norms.of(links, metric, profiles, weight)


async def _popularity(graph: Graph, profiles: Visits, timing: str, unknown: float) -> Floats:
    """`n_i` for each row. While input flows, a row may reach its device's shard before its location's."""
    tokens = await graph.popularity(distinct(profiles.other), timing)
    known, token = find_tokens(profiles.other, profiles.slot, tokens.key, tokens.slot)
    popularity = np.full(len(profiles), unknown, np.float64)
    popularity[known] = tokens.count[token]
    return popularity

"""From a seed's neighbours to the list that a campaign uses: second hops, a minimum strength, and ties."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from geosim.scoring.arrays import Floats, Keys, groups, order, ranges, ranks
from geosim.scoring.households.members import Members
from geosim.scoring.households.nearby import HomeGraph
from geosim.scoring.network import MOST_ENTRIES, Graph, Query, TooLargeError, neighbours
from geosim.scoring.ranking import Ranking, rank
from geosim.scoring.visits import Visits


class Reach(NamedTuple):
    query: Query
    strict: bool = False
    """Leave out tied neighbours unless all of them fit in the top."""
    decay: float = 0
    """A neighbour's neighbour gets this times the weaker of the two links to it. 0 means one hop only."""
    households: bool = False
    """List each seed's household in place of its neighbours. Of the rest, only the query's kinds then count."""

    @property
    def metric(self) -> str:
        return "household" if self.households else self.query.metric

    @property
    def entries(self) -> int:
        """The most entries that one seed needs in memory while it is scored, if the query has a top."""
        return self.query.top * (self.query.top + 1 if self.decay else 1)


class CampaignGraph(Graph, HomeGraph, Protocol):
    """The reads for neighbours and for households."""


async def lists(graph: CampaignGraph, seeds: Keys, reach: Reach) -> tuple[Ranking, Visits]:
    """As `neighbours`, for a campaign."""
    if reach.households:
        return await _households(graph, seeds, reach.query.kinds), await graph.profiles(seeds, "any")
    if reach.decay:
        ranking, profiles = await _two_hops(graph, seeds, reach)
    else:
        ranking, profiles = await neighbours(graph, seeds, reach.query, MOST_ENTRIES)
    keep = ranking.strength >= reach.query.min_strength
    if reach.strict:
        keep &= ranking.strength > np.where(ranking.tied > 0, _weakest(ranking), -1).repeat(ranking.sizes)
    return ranking.heads(keep), profiles


async def _households(graph: CampaignGraph, seeds: Keys, kinds: tuple[int, ...]) -> Ranking:
    """The other members of each seed's household, in order of key, with a strength of 1."""
    seed, device = (await Members.of(graph, seeds)).housemates(seeds)
    kind = await graph.kinds(device)
    listed = (device != seeds[seed]) & (np.isin(kind, kinds) if kinds else True)
    sizes, count = np.bincount(seed[listed], minlength=len(seeds)), int(listed.sum())
    return Ranking(sizes, np.zeros_like(sizes), device[listed], np.ones(count), np.zeros(count, np.int64), kind[listed])


async def _two_hops(graph: Graph, seeds: Keys, reach: Reach) -> tuple[Ranking, Visits]:
    """A device's strength is the best of its own link and its paths through the seed's top neighbours.

    A path may go through a device of any kind, such as from a phone through a computer to a TV.
    """
    direct, profiles = await neighbours(graph, seeds, reach.query, MOST_ENTRIES)
    through = direct
    if reach.query.kinds:
        through, _ = await neighbours(graph, seeds, reach.query._replace(kinds=()), MOST_ENTRIES)
    seed, first = through.seed, np.arange(len(through.device))
    middles, middle = ranks(through.device)
    onward, _ = await neighbours(graph, middles, reach.query, MOST_ENTRIES)
    sizes = onward.sizes[middle]
    if sizes.sum() > MOST_ENTRIES:
        raise TooLargeError(MOST_ENTRIES)
    second, first = ranges((onward.sizes.cumsum() - onward.sizes)[middle], sizes), first.repeat(sizes)
    away = onward.device[second] != seeds[seed[first]]
    first, second = first[away], second[away]

    nothing = np.zeros(len(first), np.int64)
    seed = np.concatenate([direct.seed, seed[first]])
    device = np.concatenate([direct.device, onward.device[second]])
    weaker = np.minimum(through.strength[first], onward.strength[second])
    by_pair = order(seed, device)
    starts, _ = groups(seed[by_pair], device[by_pair])
    pair = by_pair[starts]  # The order is stable, so this is the direct link where there is one.
    strength = np.maximum.reduceat(np.concatenate([direct.strength, reach.decay * weaker])[by_pair], starts)
    precedence = np.concatenate([np.arange(len(direct.device), 0, -1), nothing])[pair]
    shared = np.concatenate([direct.shared, nothing])[pair]
    kind = np.concatenate([direct.kind, onward.kind[second]])
    best = rank(len(seeds), seed[pair], pair, strength, precedence, shared, reach.query.top)
    both = replace(best, device=device[best.device], kind=kind[best.device])
    # Direct neighbours that tied for the last place still do, unless second hops have raised the weakest strength.
    still = _weakest(both) == _weakest(direct)
    return replace(both, tied=np.maximum(both.tied, direct.tied * still)), profiles


def _weakest(ranking: Ranking) -> Floats:
    return np.append(ranking.strength, 0)[np.where(ranking.sizes > 0, ranking.sizes.cumsum() - 1, -1)]

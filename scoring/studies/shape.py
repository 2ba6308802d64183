"""The shape of a network (sections 3.1 and 5): degrees, life spans and cohorts."""

from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Ints, Keys, distinct, groups
from geosim.scoring.network import Query, neighbours
from geosim.scoring.slots import UNDATED
from geosim.scoring.studies.memory import PAIRS_HELD, MemoryGraph
from geosim.scoring.visits import Visits


class Cohorts(NamedTuple):
    egos: Keys
    """In the order drawn."""
    neighbours: Ints
    members: Keys


class Settling(NamedTuple):
    """Statistics of the number of neighbours, over the first so many cohorts."""

    cohorts: int
    mean: float
    median: float
    deviation: float
    most: int


async def cohorts(graph: MemoryGraph, wanted: int, chance: np.random.Generator) -> Cohorts:
    """Section 5.2: random egos that have a neighbour, none of which is in an earlier ego's cohort."""
    work = graph.work(graph.keys)
    waiting = chance.permutation(work.nonzero()[0])
    taken = np.zeros(graph.devices, np.bool_)
    egos, sizes = [], list[int]()
    while len(sizes) < wanted and len(waiting := waiting[~taken[waiting]]):
        batch = waiting[: min(wanted, max(1, int(work[waiting].cumsum().searchsorted(PAIRS_HELD))))]
        waiting, in_order = waiting[len(batch) :], np.sort(batch)
        ranking, _ = await neighbours(graph, graph.keys[in_order], Query("count", top=0))
        lists = np.split(graph.keys.searchsorted(ranking.device), ranking.sizes.cumsum())
        for ego, place in zip(batch.tolist(), in_order.searchsorted(batch).tolist(), strict=True):
            if len(sizes) < wanted and len(lists[place]) and not taken[ego]:
                taken[ego] = taken[lists[place]] = True
                egos.append(ego)
                sizes.append(len(lists[place]))
    return Cohorts(graph.keys[egos] if egos else NO_KEYS, np.array(sizes, np.int64), graph.keys[taken])


async def neighbour_counts(graph: MemoryGraph, devices: Keys, timing: str) -> Ints:
    return np.concatenate([ranking.sizes async for _, ranking in graph.lists(devices, Query("count", timing))])


def settling(sizes: Ints, points: int = 50) -> list[Settling]:
    ends = distinct(np.ceil(np.linspace(0, len(sizes), points + 1)).astype(np.int64))[1:]
    firsts = (sizes[:end] for end in ends)
    return [Settling(len(s), float(s.mean()), float(np.median(s)), float(s.std()), int(s.max())) for s in firsts]


def life_spans(profiles: Visits) -> Ints:
    """The slots from each dated device's first sighting to its last."""
    dated = profiles.where(profiles.slot != UNDATED)
    starts = groups(dated.key)[0]
    spans: Ints = (np.maximum.reduceat(dated.slot, starts) - np.minimum.reduceat(dated.slot, starts)).astype(np.int64)
    return spans


def visit_totals(profiles: Visits) -> Ints:
    totals: Ints = np.add.reduceat(profiles.count, groups(profiles.key)[0])
    return totals

"""Study 2 (section 7): do the neighbours of a publisher's visitors visit it too?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Floats, Keys, among, distinct, find, ranges
from geosim.scoring.metrics import ratio
from geosim.scoring.network import Query
from geosim.scoring.studies.memory import MemoryGraph, sample
from geosim.scoring.studies.same_user import Ties

DEPTHS = ("all", "top1", "top10")


class Publisher(NamedTuple):
    visitors: Keys
    egos: Keys
    """A sample of the visitors that have a neighbour. Both are sorted."""

    @staticmethod
    def sampled(graph: MemoryGraph, visitors: Keys, size: int, chance: np.random.Generator) -> "Publisher":
        return Publisher(visitors, sample(visitors[graph.work(visitors) > 0], size, chance))


async def visit_rates(graph: MemoryGraph, publishers: Sequence[Publisher], query: Query) -> Floats:
    """The share of its egos' neighbours that visit each publisher, as (DEPTHS, publishers). 0/0 is 0.

    Neighbours are pooled over the egos, and those that tie for the last places count by their chance of one.
    """
    egos = distinct(np.concatenate([publisher.egos for publisher in publishers]))
    met, visiting = np.zeros((2, len(DEPTHS), len(publishers)))
    async for some, ranking in graph.lists(egos, query):
        ties, starts = Ties.of(ranking), ranking.sizes.cumsum() - ranking.sizes
        counted = np.stack([np.ones(len(ties.seed)), ties.within(1), ties.within(10)])
        for number, publisher in enumerate(publishers):
            own = find(publisher.egos, egos[some])[1]
            entries = ranges(starts[own], ranking.sizes[own])
            met[:, number] += counted[:, entries].sum(axis=1)
            visiting[:, number] += counted[:, entries[among(ranking.device[entries], publisher.visitors)]].sum(axis=1)
    # Rounded, so that the order of a sum cannot part two metrics that rank alike.
    return ratio(visiting.ravel(), met.ravel()).reshape(met.shape).round(12)


def lift_and_leverage(rate: float, baseline: float) -> tuple[float, float]:
    return rate / baseline, rate - baseline


class SignTest(NamedTuple):
    wins: int
    losses: int
    p: float


def sign_test(differences: Floats) -> SignTest:
    """Two-sided. Zeros are left out."""
    from scipy.stats import binomtest

    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    return SignTest(wins, losses, float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0)


def signed_rank_test(differences: Floats) -> float:
    """Wilcoxon's two-sided p. Zeros are left out."""
    from scipy.stats import wilcoxon

    return float(wilcoxon(differences[differences != 0]).pvalue) if differences.any() else 1.0


def mean_ranks(scores: Floats) -> Floats:
    """Rank aggregation: each row's mean rank over the columns. The highest score is 1, and ties share ranks."""
    from scipy.stats import rankdata

    means: Floats = rankdata(-scores, axis=0).mean(axis=1)
    return means

"""Study 1 (section 6): is a device linked to its twin, and how high does each metric rank it?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Floats, Ints, Keys, Mask, groups
from geosim.scoring.metrics import ratio
from geosim.scoring.network import Query
from geosim.scoring.ranking import Ranking
from geosim.scoring.studies.labels import Labelled

MEASURES = ("auc", "top1", "rank_percentile")
RESAMPLES = 1_000


class Ties(NamedTuple):
    """For each entry of a ranking: its seed, and the entries of that seed above it and level with it."""

    seed: Ints
    above: Ints
    level: Ints
    """This counts the entry itself."""

    @staticmethod
    def of(ranking: Ranking) -> "Ties":
        seed = np.arange(len(ranking.sizes)).repeat(ranking.sizes)
        starts, sizes = groups(seed, ranking.strength)
        first = ranking.sizes.cumsum() - ranking.sizes
        return Ties(seed, starts.repeat(sizes) - first[seed], sizes.repeat(sizes))

    def within(self, top: int) -> Floats:
        """Each entry's chance to be among its seed's first `top`, were ties broken by lot."""
        return np.clip((top - self.above) / self.level, 0, 1)


@dataclass(frozen=True)
class Outcome:
    """What one metric makes of each ego."""

    neighbours: Ints
    twins: Ints
    """How many of the neighbours are the ego's twins."""
    measures: Floats
    """A row for each of MEASURES."""
    ego: Keys
    twin: Keys
    """The twins that are neighbours, beside their egos."""

    @property
    def connected(self) -> Mask:
        return self.twins > 0

    @property
    def ranked(self) -> Mask:
        """The egos on which the paper judges a metric."""
        return self.connected & (self.neighbours > 2)


async def judge(labelled: Labelled, egos: Keys, query: Query) -> Outcome:
    sizes, twins = np.zeros((2, len(egos)), np.int64)
    measures, found = np.zeros((len(MEASURES), len(egos))), [(NO_KEYS, NO_KEYS)]
    async for some, ranking in labelled.graph.lists(egos, query):
        ties = Ties.of(ranking)
        same = twin_entries(labelled, egos[some], ranking)
        sizes[some], twins[some] = ranking.sizes, np.bincount(ties.seed[same], minlength=len(ranking.sizes))
        measures[:, some] = measured(Ties(*(column[same] for column in ties)), ranking.sizes)
        found.append((egos[some][ties.seed[same]], ranking.device[same]))
    return Outcome(sizes, twins, measures, *map(np.concatenate, zip(*found, strict=True)))


def twin_entries(labelled: Labelled, egos: Keys, ranking: Ranking) -> Mask:
    return labelled.are_twins(egos.repeat(ranking.sizes), ranking.device)


def measured(twins: Ties, sizes: Ints) -> Floats:
    """MEASURES for each seed, from where its twins stand among its `sizes` neighbours."""
    count, rank_sum, first = (
        np.bincount(twins.seed, column, len(sizes)).astype(np.float64)
        for column in (None, twins.above + (twins.level + 1) / 2, twins.within(1))
    )
    contests = count * (sizes - count)
    lost = ratio(rank_sum - count * (count + 1) / 2, contests)
    # As in the paper, a list of nothing but twins shows nothing either way.
    return np.stack([np.where(contests > 0, 1 - lost, 0.5), first, ratio(rank_sum, count * sizes)])


def intervals(values: Floats, chance: np.random.Generator) -> Floats:
    """The 95% bootstrap interval of each row's mean, as (rows, 2). The columns are resampled."""
    size = values.shape[1]
    means = [values @ np.bincount(chance.integers(size, size=size), minlength=size) / size for _ in range(RESAMPLES)]
    return np.quantile(means, [0.025, 0.975], axis=0).T

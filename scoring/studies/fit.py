"""Fits the weights of `match` to labelled devices, and says what a threshold then gives."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from geosim.scoring import match
from geosim.scoring.arrays import Floats, Keys, Mask, groups, portions
from geosim.scoring.network import Query, signs
from geosim.scoring.studies.labels import Labelled
from geosim.scoring.studies.memory import PAIRS_HELD
from geosim.scoring.studies.same_user import twin_entries

THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
UNTAUGHT_BY_SPLITS = ("together", "company", "never_met", "sizes")
"""The halves of one device are of one kind, alike in size, and together always or never, so these need real twins."""
_CLOSEST = 15
"""This many of an ego's closest strangers are all kept. Beyond them, the k-th is kept with chance _CLOSEST / k."""
_PRIOR = 0.5
"""How hard weights are pulled to where they start. It matters only with few egos."""


class Examples(NamedTuple):
    """Pairs in order of ego."""

    ego: Keys
    signs: Floats
    same: Mask
    weight: Floats
    """How many pairs each stands for."""

    @staticmethod
    def join(parts: Sequence["Examples"]) -> "Examples":
        return Examples._make(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True))


async def examples(labelled: Labelled, egos: Keys, timing: str, chance: np.random.Generator) -> Examples:
    """All the egos' twins, and a sample of the strangers that favours those hard to tell from twins."""
    parts = [Examples(egos[:0], np.empty((len(match.SIGNS), 0)), np.empty(0, np.bool_), np.empty(0))]
    for some in portions(labelled.graph.work(egos), PAIRS_HELD):
        for ego, neighbour, found in await signs(labelled.graph, egos[some], timing):
            same = labelled.are_twins(ego, neighbour)
            starts, sizes = groups(ego)
            place = np.empty(len(ego))
            place[np.lexsort((-found.sum(axis=0), ego))] = np.arange(len(ego)) - starts.repeat(sizes) + 1
            weight = np.where(same, 1, np.maximum(place / _CLOSEST, 1))
            kept = chance.random(len(ego)) * weight < 1
            parts.append(Examples(ego[kept], found[:, kept], same[kept], weight[kept]))
    return Examples.join(parts)


def fit(
    sets: Sequence[Examples], start: Sequence[float] = match.SHIPPED, held: Collection[str] = ()
) -> tuple[float, ...]:
    """Logistic regression, with no weight below 0. The signs that are `held` keep their weights from `start`.

    Twins are commoner in some data than in other, so each set has an intercept of its own. The model takes the first's.
    """
    from scipy.optimize import minimize

    signs = len(match.SIGNS)
    prior = np.array([*start[:signs], *[start[-1]] * len(sets)], np.float64)

    def loss_and_slope(numbers: Floats) -> tuple[float, Floats]:
        loss, slope = _PRIOR * np.sum((numbers - prior) ** 2), 2 * _PRIOR * (numbers - prior)
        for at, one in enumerate(sets, signs):
            odds = numbers[:signs] @ one.signs + numbers[at]
            softened = np.logaddexp(0, odds)
            error = one.weight * (np.exp(odds - softened) - one.same)
            loss += one.weight @ (softened - one.same * odds)
            slope[:signs] += one.signs @ error
            slope[at] += error.sum()
        return loss, slope

    bounds = [(weight, weight) if sign in held else (0, None) for sign, weight in zip(match.SIGNS, prior, strict=False)]
    found = minimize(loss_and_slope, prior, jac=True, method="L-BFGS-B", bounds=bounds + [(None, None)] * len(sets)).x
    return tuple(round(float(value), 3) for value in found[: signs + 1])


class Threshold(NamedTuple):
    threshold: float
    links: int
    precision: float | None
    recall: float


async def thresholds(labelled: Labelled, egos: Keys, query: Query) -> list[Threshold]:
    """Recall is of all the egos' twins, linked or not. Any neighbour not known to be a twin counts as wrong."""
    links, right = np.zeros((2, len(THRESHOLDS)), np.int64)
    async for some, ranking in labelled.graph.lists(egos, query):
        of_twins = ranking.strength[twin_entries(labelled, egos[some], ranking)]
        links += [np.count_nonzero(ranking.strength >= least) for least in THRESHOLDS]
        right += [np.count_nonzero(of_twins >= least) for least in THRESHOLDS]
    twins = int(labelled.twins(egos).sum())
    return [
        Threshold(least, kept, hits / kept if kept else None, hits / twins)
        for least, kept, hits in zip(THRESHOLDS, links.tolist(), right.tolist(), strict=True)
    ]

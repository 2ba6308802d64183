"""Fits the weights of `match` to labelled devices, and says what a threshold then gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geosim.scoring import match
from geosim.scoring.arrays import Floats, Keys, Mask, groups, portions
from geosim.scoring.network import Query, signs
from geosim.scoring.studies.labels import Labelled
from geosim.scoring.studies.memory import PAIRS_HELD
from geosim.scoring.studies.same_user import twin_entries

THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_CLOSEST = 50
"""So many of an ego's strangers are all kept. The k-th closest beyond them is kept with chance _CLOSEST / k."""
_PRIOR = 2.0
"""How hard weights are pulled to where they start. It matters only with few egos."""


class Examples(NamedTuple):
    """Pairs in order of ego."""

    ego: Keys
    signs: Floats
    same: Mask
    weight: Floats
    """How many pairs each stands for."""


async def examples(labelled: Labelled, egos: Keys, timing: str, chance: np.random.Generator) -> Examples:
    """All the egos' twins, and a sample of the strangers that favours those hard to tell from twins."""
    parts = [Examples(egos[:0], np.empty((len(match.SIGNS), 0)), np.empty(0, np.bool_), np.empty(0))]
    for some in portions(labelled.graph.work(egos), PAIRS_HELD):
        for ego, neighbour, found in await signs(labelled.graph, egos[some], timing):
            same = labelled.person_of(ego) == labelled.person_of(neighbour)
            starts, sizes = groups(ego)
            place = np.empty(len(ego))
            place[np.lexsort((-found.sum(axis=0), ego))] = np.arange(len(ego)) - starts.repeat(sizes) + 1
            weight = np.where(same, 1, np.maximum(place / _CLOSEST, 1))
            kept = chance.random(len(ego)) * weight < 1
            parts.append(Examples(ego[kept], found[:, kept], same[kept], weight[kept]))
    return Examples(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))


def fit(sets: Sequence[Examples], start: Sequence[float] = match.SHIPPED) -> tuple[float, ...]:
    """First the weights that best pick each twin out of its ego's neighbours, then their scale and intercept.

    The second step turns scores into probabilities and changes no ranking.
    """
    from scipy.optimize import minimize

    prior = np.array(start[:-1], np.float64)

    def ranking_loss(weights: Floats) -> tuple[float, Floats]:
        losses, slopes = zip(*(_picking(one, weights) for one in sets), strict=True)
        return sum(losses) + _PRIOR * np.sum((weights - prior) ** 2), sum(slopes) + 2 * _PRIOR * (weights - prior)

    weights = minimize(ranking_loss, prior, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(prior)).x
    score = np.concatenate([weights @ one.signs for one in sets])
    same, weight = np.concatenate([one.same for one in sets]), np.concatenate([one.weight for one in sets])
    unchanged = np.array([1, start[-1]])

    def log_loss(line: Floats) -> tuple[float, Floats]:
        odds = line[0] * score + line[1]
        softened = np.logaddexp(0, odds)
        error = weight * (np.exp(odds - softened) - same)
        loss = weight @ (softened - same * odds) + np.sum((line - unchanged) ** 2) / 2
        return loss, np.array([error @ score, error.sum()]) + line - unchanged

    scale, intercept = minimize(log_loss, unchanged, jac=True, method="L-BFGS-B", bounds=[(0.05, None), (None, None)]).x
    return tuple(round(float(value), 3) for value in (*(weights * scale), intercept))


def _picking(pairs: Examples, weights: Floats) -> tuple[float, Floats]:
    """The cross-entropy of a softmax over each ego's neighbours, and its gradient."""
    starts, sizes = groups(pairs.ego)
    score = weights @ pairs.signs
    score -= np.maximum.reduceat(score, starts).repeat(sizes)
    mass = pairs.weight * np.exp(score)
    total = np.add.reduceat(mass, starts).repeat(sizes)
    twins = np.add.reduceat(pairs.same.astype(np.float64), starts).repeat(sizes)
    wanted = pairs.same / np.maximum(twins, 1)
    return float(wanted @ (np.log(total) - score)), pairs.signs @ (mass / total * (twins > 0) - wanted)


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

"""Which cities pull people in, and how far two rankings of them agree."""

import numpy as np

from geosim.scoring.arrays import Floats
from geosim.scoring.places.preference import Preference

DAMPING = 0.85
_TOLERANCE = 1e-14
_MOST_STEPS = 10_000


def impact_rank(preference: Preference) -> Floats:
    return _walk(preference, preference.share)


def d_impact_rank(preference: Preference) -> Floats:
    mean = np.average(preference.distance, weights=preference.records)
    return _walk(preference, preference.share * preference.distance / (mean or 1))


def _walk(preference: Preference, weight: Floats) -> Floats:
    """The power method, rescaled at each step since weights by distance do not sum to 1."""
    cities, dead_ends = preference.cities, preference.outflow == 0
    rank = np.full(cities, 1 / cities)
    for _ in range(_MOST_STEPS):
        inflow = np.bincount(preference.destination, rank[preference.origin] * weight, cities)
        step = DAMPING * (inflow + rank[dead_ends].sum() / cities) + (1 - DAMPING) / cities
        step /= step.sum()
        if np.abs(step - rank).sum() < _TOLERANCE:
            break
        # Half a step has the same fixed point, and stops two far cities from passing their rank to and fro.
        rank = (rank + step) / 2
    return rank


def agreement(first: Floats, second: Floats, top: int) -> float | None:
    """Spearman's rho between two scores of the same cities: the mean over the top of each. None if those all tie.

    Pooling both tops would make unrelated scores look opposed.
    """
    rhos = []
    for scores in first, second:
        leading = np.argsort(-scores, kind="stable")[:top]
        one, other = _centred_ranks(first[leading]), _centred_ranks(second[leading])
        if spread := np.sqrt((one @ one) * (other @ other)):
            rhos.append(one @ other / spread)
    return float(np.mean(rhos)) if rhos else None


def _centred_ranks(scores: Floats) -> Floats:
    ordered = np.sort(scores)
    ranks: Floats = (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right") - len(scores)) / 2
    return ranks

"""`match`: an estimate that two devices are one person's or one home's, as a logistic function of weighted signs.

A sign is one feature of a pair of devices. Each is symmetric, and grows with likeness. `scoring.signs` works them
out, and docs/match.md defines them.
"""

from collections.abc import Sequence

import numpy as np

from geosim.scoring.arrays import Floats

FIRST_SIGNS = ("exclusive", "haunts", "shares", "missed", "rivals", "gap", "hours")
"""All that the models of release 0.1 weigh. Stores and model files may still hold those."""
SIGNS = (*FIRST_SIGNS, "together", "company", "never_met", "sizes")
SHIPPED = (0.02, 1.115, 1.177, 0.643, 0.161, 2.957, 0.47, 0.717, 4.337, 1.859, 0.803, 3.421)
"""A weight for each sign, then the intercept. `python -m benchmarks.accuracy FOLDER --refit` prints them."""
EVEN_CHANCE = 0.5
MOST_HOUSEMATES = 15
"""Of a crowd that shares one address, at most this many can be a device's housemates, however alike they all look."""


def weights_of(model: Sequence[float]) -> Sequence[float]:
    """A weight for each of SIGNS, then the intercept. An empty model is the shipped one."""
    if len(model) == len(FIRST_SIGNS) + 1:
        return (*model[:-1], *[0.0] * (len(SIGNS) - len(FIRST_SIGNS)), model[-1])
    return model or SHIPPED


def damped(count: Floats) -> Floats:
    """The tenth visit to a location says less than the second."""
    logs: Floats = 1 + np.log(count)
    return logs


def probability(signs: Sequence[Floats | float] | Floats, model: Sequence[float]) -> Floats:
    """`signs` has a row for each of SIGNS."""
    *weights, intercept = weights_of(model)
    # Not a matrix product, whose rounding depends on where in the batch a pair falls.
    odds = sum((weight * sign for weight, sign in zip(weights, signs, strict=True)), intercept)
    crowd = np.maximum(np.exp(-signs[SIGNS.index("exclusive")]) / MOST_HOUSEMATES, 1)
    chance: Floats = 1 / (crowd + np.exp(-np.clip(odds, -700, 700)))
    return chance

"""`match`: an estimate that two devices are one person's, from seven signs and a logistic function.

Each sign is symmetric and grows with likeness, and no weight is negative. None looks at how equal two
profiles are in size, or rewards their being apart in time: a split device has both, and real ones have neither.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geosim.scoring.arrays import Floats, Keys, groups
from geosim.scoring.links import Links, Pairs
from geosim.scoring.slots import SLOTS_A_DAY, UNDATED
from geosim.scoring.visits import Visits

SIGNS = ("exclusive", "haunts", "shares", "missed", "rivals", "gap", "hours")
SHIPPED = (0.809, 0.37, 1.245, 1.109, 0.089, 3.706, 0.795, 1.156)
"""A weight for each sign, then the intercept. `benchmarks/accuracy.py --refit` prints them."""

_MONTH = 30
_PAUSE = 7
"""So many days between one device's last sighting and the other's first mean nothing."""
_NO_RIVAL = 0.1
"""As much of a claim as one location with three other devices."""
_FEW_HOURS = 2.0
"""Shrinks the daily rhythm of a device with few visits towards none."""


def damped(count: Floats) -> Floats:
    """Requests come in bursts, so the tenth visit says less than the second."""
    logs: Floats = 1 + np.log(count)
    return logs


def probability(signs: Floats, model: Sequence[float]) -> Floats:
    """`signs` has a row for each of SIGNS. An empty model is the shipped one."""
    *weights, intercept = model or SHIPPED
    # Not a matrix product, whose rounding depends on where in the batch a pair falls.
    odds = sum((weight * sign for weight, sign in zip(weights, signs, strict=True)), intercept)
    chance: Floats = 1 / (1 + np.exp(-np.clip(odds, -700, 700)))
    return chance


@dataclass(frozen=True)
class Traits:
    """What `match` needs from whole profiles, by device number."""

    visits: Floats
    returns: Floats
    """Both leave out the locations where a device is alone, which say nothing about who its twin is."""
    claims: Floats
    """How strongly the other visitors of a device's locations could be its owner's."""
    first_day: Floats
    last_day: Floats
    rhythm: Floats
    """Visits by period of the day, centred, and of length under 1."""

    @staticmethod
    def of(devices: Keys, sightings: Visits, profiles: Visits, popularity: Floats) -> "Traits":
        """`profiles` are the sightings under the query's timing, and `popularity` has `n_i` for each of their rows."""
        device, size = devices.searchsorted(profiles.key), len(devices)
        counts, in_company = profiles.count.astype(np.float64), popularity > 1
        visits, returns, claims = (
            np.bincount(device, column, size).astype(np.float64)
            for column in (counts * in_company, np.log(counts) * in_company, _exclusive(popularity) ** 2)
        )

        # An undated device may have been seen at any time, so it has no gap to any other.
        first, last = np.full(size, -np.inf), np.full(size, np.inf)
        dated = sightings.where(sightings.slot != UNDATED)
        starts, rows = groups(dated.key)
        seen, (day, period) = devices.searchsorted(dated.key[starts]), np.divmod(dated.slot, SLOTS_A_DAY)
        first[seen], last[seen] = np.minimum.reduceat(day, starts), np.maximum.reduceat(day, starts)

        cell = seen.repeat(rows) * SLOTS_A_DAY + period
        rhythm = np.sqrt(np.bincount(cell, dated.count, size * SLOTS_A_DAY)).reshape(size, SLOTS_A_DAY)
        rhythm -= rhythm.mean(axis=1, keepdims=True)
        rhythm /= np.sqrt(np.einsum("ij,ij->i", rhythm, rhythm) + _FEW_HOURS)[:, None]
        # While input flows, one read can be behind another, which must not divide by zero.
        return Traits(np.maximum(visits, 1), returns, claims, first, last, rhythm)

    def signs(self, links: Links, pairs: Pairs) -> Floats:
        """A row for each of SIGNS and a column for each pair. docs/match.md defines them."""
        a, b, total = pairs.seed_number, pairs.neighbour_number, pairs.total
        x, y = links.seed_count[pairs.mine], links.visitor_count[pairs.theirs]
        damped_x, damped_y = damped(x), damped(y)
        exclusive = _exclusive(np.maximum(links.popularity[pairs.mine], 2))
        claimed = total(exclusive**2)

        def unshared(whole: Floats, in_a: Floats, in_b: Floats, floor: float) -> Floats:
            left = (floor + np.maximum(whole[a] - in_a, 0)) * (floor + np.maximum(whole[b] - in_b, 0))
            logs: Floats = np.log(left / floor**2)
            return logs

        gap = np.maximum(self.first_day[a] - self.last_day[b], self.first_day[b] - self.last_day[a])
        return np.stack(
            [
                np.log(total(exclusive)),
                np.log(total(damped_x * damped_y * exclusive)),
                np.log(total(np.sqrt(x * y)) / np.sqrt(self.visits[a] * self.visits[b])),
                -unshared(self.returns, total(damped_x - 1), total(damped_y - 1), 1),
                -unshared(self.claims, claimed, claimed, _NO_RIVAL),
                -np.log1p(np.maximum(gap - _PAUSE, 0) / _MONTH),
                np.einsum("ij,ij->i", self.rhythm.take(a, axis=0), self.rhythm.take(b, axis=0)),
            ]
        )


def _exclusive(popularity: Floats) -> Floats:
    """One other visitor's part of all the others at a location; 0 where a device is alone."""
    part: Floats = (popularity > 1) / np.maximum(popularity - 1, 1)
    return part

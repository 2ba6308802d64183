"""How much each location looks like a home, judged from its own visitors alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Column, Floats, Ints, Keys, Mask, groups, ranges
from geosim.scoring.slots import SLOTS_A_DAY, UNDATED
from geosim.scoring.visits import Visits

FULL_WEIGHT = 255
"""Weights are whole numbers, so that their sums do not depend on which other devices are grouped at once."""
MOST_VISITORS = 200
"""A location with more is never a home, however many of them only pass by."""
HOME_CROWD, PUBLIC_CROWD = 10, 36
"""A location's weight falls to nothing between these numbers of equally active devices."""
OFFICE_CROWD = 4
"""At a location that closes each night, it starts to fall from here."""
NIGHT_SLOTS, WEEKEND_SLOTS = 5, 2 * SLOTS_A_DAY
SLOTS_TO_JUDGE_HOURS = 10

_SLOTS_A_WEEK = 7 * SLOTS_A_DAY


class HomeLocations(NamedTuple):
    location: Keys = NO_KEYS
    """Sorted and distinct."""
    weight: Column = np.empty(0, np.uint8)
    """From 1 to `FULL_WEIGHT`."""

    @staticmethod
    def join(parts: Sequence["HomeLocations"]) -> "HomeLocations":
        """Takes parts in the order of their keys."""
        return HomeLocations(*map(np.concatenate, zip(HomeLocations(), *parts, strict=True)))


def activity(rows: Visits) -> Ints:
    """A slot counts once, as requests come in bursts. Undated rows have only their counts to go by."""
    return np.where(rows.slot == UNDATED, rows.count, 1)


def home_locations(visitors: Visits, most_visitors: int = MOST_VISITORS) -> HomeLocations:
    """The locations that may be homes. Takes folded visitors that have every row of each location."""
    visitor_starts, _ = groups(visitors.key, visitors.other)
    first_visitor, devices = groups(visitors.key[visitor_starts])
    starts = visitor_starts[first_visitor]
    first, last = np.minimum.reduceat(visitors.slot, starts), np.maximum.reduceat(visitors.slot, starts)

    # The crowd is the inverse Simpson index, which guests, bots and short-lived cookies hardly raise.
    by_visitor = np.add.reduceat(activity(visitors), visitor_starts).astype(np.float64)
    crowd = np.add.reduceat(by_visitor, first_visitor) ** 2 / np.add.reduceat(by_visitor**2, first_visitor)
    crowd[last == UNDATED] *= 2  # Without hours, only its size tells an office from a home.
    weight = np.clip((PUBLIC_CROWD - crowd) / (PUBLIC_CROWD - HOME_CROWD), 0, 1) ** 2
    weight[devices > min(most_visitors, MOST_VISITORS)] = 0
    # Such as the prefix that a carrier gives one phone for one session.
    weight[(devices == 1) & (first != UNDATED) & (last - first < SLOTS_A_DAY)] = 0

    rows = np.diff(starts, append=len(visitors))
    busy = ((weight > 0) & (rows >= SLOTS_TO_JUDGE_HOURS)).nonzero()[0]
    slots = visitors.slot[ranges(starts[busy], rows[busy])]
    weight[busy] *= _weight_of_hours(slots, rows[busy], crowd[busy], (last - first)[busy])
    whole = np.rint(weight * FULL_WEIGHT).astype(np.uint8)
    return HomeLocations(visitors.key[starts[whole > 0]], whole[whole > 0])


def _weight_of_hours(slots: Column, rows: Ints, crowd: Floats, lifetime: Column) -> Floats:
    """Halves the weight for closing at night, and for closing at weekends, whenever in UTC those fall."""
    used = np.zeros(len(rows) * _SLOTS_A_WEEK, np.bool_)
    used[np.arange(0, len(used), _SLOTS_A_WEEK).repeat(rows) + slots % _SLOTS_A_WEEK] = True
    week = used.reshape(len(rows), _SLOTS_A_WEEK)
    day: Mask = week.reshape(len(rows), 7, SLOTS_A_DAY).max(axis=1)
    judged = week.sum(axis=1) >= SLOTS_TO_JUDGE_HOURS
    closes_nightly = judged & _has_pause(day, NIGHT_SLOTS)
    closes_weekly = judged & (lifetime >= _SLOTS_A_WEEK) & _has_pause(week, WEEKEND_SLOTS)
    nightly_weight = 0.5 / np.maximum(crowd / OFFICE_CROWD, 1) ** 2
    return np.where(closes_nightly, nightly_weight, 1) * np.where(closes_weekly, 0.5, 1)


def _has_pause(used: Mask, slots: int) -> Mask:
    """Whether each row, read as a circle, has `slots` unused slots in a row."""
    used_so_far = np.hstack([used, used[:, :slots]]).cumsum(axis=1, dtype=np.uint8)
    return np.asarray((used_so_far[:, slots:] == used_so_far[:, :-slots]).any(axis=1))

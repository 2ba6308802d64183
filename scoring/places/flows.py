"""From what devices did to counts between origins and destinations."""

from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Keys, groups
from geosim.scoring.visits import NO_VISITS, Visits

_HALF = np.uint64(32)
_MANY = 2**31


class Flows(NamedTuple):
    """The same (origin, destination) rows twice, folded, with slot 0."""

    records: Visits
    devices: Visits


def origin_flows(visits: Visits, min_visits: int) -> Flows:
    """From folded (device, city) rows that have every row of each device. One with under `min_visits` is left out.

    A device's origin is the city with most of its visits, the lowest id among equals.
    """
    if not len(visits):
        return Flows(NO_VISITS, NO_VISITS)
    starts, sizes = groups(visits.key)
    most = np.maximum.reduceat(visits.count, starts).repeat(sizes)
    candidates = np.where(visits.count == most, visits.other, np.iinfo(np.uint64).max)
    origins: Keys = np.minimum.reduceat(candidates, starts).repeat(sizes)
    enough = (np.add.reduceat(visits.count, starts) >= min_visits).repeat(sizes)
    trips = Visits(origins, visits.other, visits.slot, visits.count).where(enough)
    return Flows(trips.folded(), Visits(trips.key, trips.other, trips.slot, np.ones_like(trips.count)).folded())


def pair(origin: Keys, destination: Keys) -> Keys:
    """Two cities of 32 bits as one number; 0 if either is 0."""
    return np.where((origin != 0) & (destination != 0), origin << _HALF | destination, np.uint64(0))


def trip_flows(trips: Visits, max_records: int) -> tuple[Flows, int]:
    """From folded (user, pair) rows; and how many users were left out for having over `max_records`.

    User 0 stands for rows that name none. If all are such, they are totals, and count as many devices.
    """
    if not len(trips):
        return Flows(NO_VISITS, NO_VISITS), 0
    starts, sizes = groups(trips.key)
    crawler = (np.add.reduceat(trips.count, starts) > max_records) & (trips.key[starts] != 0)
    kept = trips.where(~crawler.repeat(sizes))
    ends = kept.other >> _HALF, kept.other << _HALF >> _HALF, kept.slot
    devices = np.where(kept.key != 0, 1, _MANY if len(starts) == 1 else 0)
    return Flows(Visits(*ends, kept.count).folded(), Visits(*ends, devices).folded()), int(crawler.sum())

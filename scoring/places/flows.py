"""From the cities that devices visit to counts between origins and destinations."""

import numpy as np

from scoring.arrays import Keys, groups
from scoring.visits import NO_VISITS, Visits


def origin_flows(visits: Visits, min_visits: int) -> tuple[Visits, Visits]:
    """Records, and devices, for each (origin, destination), from folded (device, city) rows.

    A device's origin is the city with most of its visits, the lowest id among equals. Each device must
    be here whole, and one with under `min_visits` is left out.
    """
    if not len(visits):
        return NO_VISITS, NO_VISITS
    starts, sizes = groups(visits.key)
    most = np.maximum.reduceat(visits.count, starts).repeat(sizes)
    candidates = np.where(visits.count == most, visits.other, np.iinfo(np.uint64).max)
    origins: Keys = np.minimum.reduceat(candidates, starts).repeat(sizes)
    enough = (np.add.reduceat(visits.count, starts) >= min_visits).repeat(sizes)
    trips = Visits(origins, visits.other, visits.slot, visits.count).where(enough)
    return trips.folded(), Visits(trips.key, trips.other, trips.slot, np.ones_like(trips.count)).folded()

"""Households are the sets of linked devices, up to a size. This file groups everyone; `nearby` groups a few."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Column, Ints, Keys, Mask, heads, order
from geosim.scoring.guards import Limits
from geosim.scoring.households.links import Links, find_links
from geosim.scoring.households.locations import MOST_VISITORS, HomeLocations, home_locations
from geosim.scoring.households.stays import Stays, find_stays
from geosim.scoring.visits import Visits

MOST_MEMBERS = 50
"""Linked devices beyond this are a chain of homes. They are grouped by main location instead."""

_DEFAULT_LIMITS = Limits()


class Groups(NamedTuple):
    device: Keys
    """Sorted and distinct."""
    group: Column
    """For each device, the index of its household's first member, which may be itself."""
    first_seen: Column
    """Each device's first slot."""


def group_all(
    visitors: Iterable[Visits],
    profiles: Iterable[Visits],
    over_limit: Keys = NO_KEYS,
    most_visitors: int = MOST_VISITORS,
) -> Groups:
    """Takes the rows by location and by device, each folded and a range of keys at a time, and keeps none."""
    homes = HomeLocations.join([home_locations(rows, most_visitors) for rows in visitors])
    stays = Stays.join(find_stays(rows, homes, over_limit) for rows in profiles)
    group = break_chains(stays, linked_sets(len(stays.keys), find_links(stays)))
    return Groups(stays.keys, group, stays.devices["first_seen"].copy())


def group_visits(profiles: Visits, limits: Limits = _DEFAULT_LIMITS) -> Groups:
    """The same for folded profiles that are in memory."""
    visitors = Visits(profiles.other, profiles.key, profiles.slot, profiles.count).folded()
    return group_all([visitors], [profiles], limits.over_limit(profiles), limits.location_devices)


def linked_sets(count: int, links: Iterable[Links]) -> Column:
    """For each of `count` devices, the first device of its linked set. It is union-find, a batch of links at a time."""
    parent = np.arange(count, dtype=np.int32)
    for one, other, _ in links:
        while len(one):
            one, other = _roots(parent, one), _roots(parent, other)
            apart = one != other
            one, other = np.maximum(one, other)[apart], np.minimum(one, other)[apart]
            np.minimum.at(parent, one, other)
    return _roots(parent, np.arange(count, dtype=np.int32))


def _roots(parent: Column, devices: Column) -> Column:
    """The root of each device's set, with path halving."""
    while not np.array_equal(above := parent[parent[devices]], devices):
        parent[devices] = above
        devices = above
    return devices


def is_oversized(sets: Column) -> Mask:
    return np.asarray((np.bincount(sets) > MOST_MEMBERS)[sets])


def main_locations(stays: Stays) -> Ints:
    """The location with each device's largest share, or -1."""
    owner = stays.owners()
    by_share = order(owner, ~stays.stays["share"].view(np.uint16))
    largest = by_share[heads(owner[by_share])]
    main = np.full(len(stays.keys), -1)
    main[owner[largest]] = stays.stays["location"][largest]
    return main


def break_chains(stays: Stays, sets: Column) -> Column:
    """Regroups oversized sets by main location. Where even that gives too many, each device is alone."""
    chained = is_oversized(sets).nonzero()[0]
    if not len(chained):
        return sets
    _, first, location = np.unique(main_locations(stays.take(chained)), return_index=True, return_inverse=True)
    regrouped = sets.copy()
    regrouped[chained] = np.where(is_oversized(location), chained, chained[first[location]])
    return regrouped

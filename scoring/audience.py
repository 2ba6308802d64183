"""A campaign's audience: the union of its seeds' lists, each member as strong as its strongest link."""

from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Floats, Keys, among, distinct, find, groups, order
from geosim.scoring.ranking import Ranking


class Audience(NamedTuple):
    device: Keys
    """Sorted and distinct."""
    strength: Floats

    def without(self, devices: Keys) -> "Audience":
        keep = ~among(self.device, devices)
        return Audience(self.device[keep], self.strength[keep])

    def at_least(self, strength: float, *, always: Keys) -> "Audience":
        keep = (self.strength >= strength) | among(self.device, always)
        return Audience(self.device[keep], self.strength[keep])

    def joined(self, other: "Audience") -> "Audience":
        """A member of both keeps its greater strength."""
        both, at = find(other.device, self.device)
        places = self.device.searchsorted(other.device[~both])
        strength = np.insert(self.strength, places, other.strength[~both])
        at += places.searchsorted(at, "right")
        strength[at] = np.maximum(strength[at], other.strength[both])
        return Audience(np.insert(self.device, places, other.device[~both]), strength)

    def steps(self, most: int) -> list[tuple[float, int]]:
        """How many members are at or above each strength, weakest first. It gives at most `most` steps."""
        ordered = np.sort(self.strength)
        if len(levels := distinct(ordered)) > most:
            levels = distinct(np.quantile(ordered, np.linspace(0, 1, most), method="lower"))
        return list(zip(levels.tolist(), (len(ordered) - ordered.searchsorted(levels)).tolist(), strict=True))


NOBODY = Audience(NO_KEYS, np.empty(0))


def union(seeds: Keys, lists: Ranking, withheld: Keys, *, include_seeds: bool) -> Audience:
    """The audience of these lists. A withheld device is not a member, and a withheld seed's list is left out.

    A seed is a member only if seeds are included, even if another seed lists it. Its strength is its best link's.
    """
    used = ~among(seeds, withheld)[lists.seed]
    device, strength = lists.device[used], lists.strength[used]
    if include_seeds:
        device = np.concatenate([device, seeds[lists.seed[used]], seeds])
        strength = np.concatenate([strength, strength, np.zeros(len(seeds))])
    by_device = order(device)
    starts, _ = groups(device[by_device])
    members = Audience(device[by_device[starts]], np.maximum.reduceat(strength[by_device], starts)).without(withheld)
    return members if include_seeds else members.without(np.sort(seeds))

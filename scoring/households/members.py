"""Who shares a household with given devices. Campaigns need no ids for that, so they work without lasting ones."""

from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Ints, Keys, among, heads, order, ranges
from geosim.scoring.households.nearby import Explorer, HomeGraph

DEVICES_AT_ONCE = 2_000


class Members(NamedTuple):
    device: Keys
    """Sorted and distinct."""
    first: Keys
    """The lowest key in each one's household."""

    @staticmethod
    async def of(graph: HomeGraph, devices: Keys) -> "Members":
        """Sorted, distinct devices with everyone in their households. One that is not in the window is alone."""
        found, firsts, rest = [], [], devices
        while len(rest):
            groups = await Explorer(graph).groups(rest[:DEVICES_AT_ONCE])
            found.append(groups.device)
            firsts.append(groups.device[groups.group])
            rest = rest[DEVICES_AT_ONCE:]
            rest = rest[~among(rest, groups.device)]
        device, first = np.concatenate([*found, devices]), np.concatenate([*firsts, devices])
        by_device = order(device)
        earliest = by_device[heads(device[by_device])]
        return Members(device[earliest], first[earliest])

    def first_of(self, devices: Keys) -> Keys:
        return self.first[self.device.searchsorted(devices)]

    def housemates(self, devices: Keys) -> tuple[Ints, Keys]:
        """A row for each member of each device's household, itself included: the device's index, and the member."""
        by_household = order(self.first)
        households, wanted = self.first[by_household], self.first_of(devices)
        starts = households.searchsorted(wanted)
        sizes = households.searchsorted(wanted, "right") - starts
        return np.arange(len(devices)).repeat(sizes), self.device[by_household[ranges(starts, sizes)]]

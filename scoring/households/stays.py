"""A stay is all of one device's visits to one location that may be a home, summed to 16 bytes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Column, Floats, Ints, Keys, among, find, groups, order, ranges, ranks
from geosim.scoring.households.locations import FULL_WEIGHT, HomeLocations, activity
from geosim.scoring.slots import SLOTS_A_DAY
from geosim.scoring.visits import Visits

MARGIN_SLOTS = 8
"""A device is taken to be at a location for this many slots before and after it is seen there."""
DOUBT = 0.5
"""Added to each device's total slots, so that one sighting at a location of low weight is too small a share to link."""
LEAST_PRESENCE = 0.1
MOST_HOMES, MOST_LOCATIONS = 64, 500
"""A device that was at more of either, as a bot on residential proxies is, has no stays."""

DEVICE = np.dtype(
    [("first_seen", "i4"), ("slots", "f4"), ("standing", "f4"), ("first", "i4"), ("last", "i4"), ("stays", "u1")]
)
"""All but `first_seen` count only possible homes, and slots are weighted. Standing grows with the slots and
with the time from the first to the last, and is highest for a device that stays put."""
STAY = np.dtype([("location", "i4"), ("share", "f2"), ("presence", "f2"), ("first", "i4"), ("last", "i4")])
"""The share is of all the device's slots. Presence is the share of those from the stay's first slot to its
last: after a change of address both stays have a presence near 1, while a guest's is low."""


class Stays(NamedTuple):
    keys: Keys
    devices: Column
    """A `DEVICE` for each key."""
    stays: Column
    """`STAY`s in the order of the devices and then of their locations, which are indices into a `HomeLocations`."""

    @staticmethod
    def join(parts: Iterable["Stays"]) -> "Stays":
        """It appends to growing buffers, so that the parts and the whole are never in memory at once."""
        buffers = bytearray(), bytearray(), bytearray()
        for part in parts:
            for buffer, column in zip(buffers, part, strict=True):
                buffer.extend(column.view(np.uint8).data)
        keys, devices, stays = buffers
        return Stays(np.frombuffer(keys, np.uint64), np.frombuffer(devices, DEVICE), np.frombuffer(stays, STAY))

    def owners(self) -> Column:
        """The index of each stay's device."""
        return np.arange(len(self.keys), dtype=np.int32).repeat(self.devices["stays"])

    def take(self, places: Ints) -> "Stays":
        counts = self.devices["stays"].astype(np.int64)
        rows = ranges((counts.cumsum() - counts)[places], counts[places])
        return Stays(self.keys[places], self.devices[places], self.stays[rows])


def find_stays(profiles: Visits, homes: HomeLocations, over_limit: Keys) -> Stays:
    """Takes folded profiles that have every row of each device. Devices with no stay are in the result too."""
    starts, rows = groups(profiles.key, profiles.other)
    first_location, locations = groups(profiles.key[starts])
    keys = profiles.key[starts[first_location]]
    devices = np.zeros(len(keys), DEVICE)
    devices["first_seen"] = np.minimum.reduceat(profiles.slot[starts], first_location)
    owner, location = np.arange(len(keys)).repeat(locations), _places(profiles.other[starts], homes.location)
    home_count = np.bincount(owner[location >= 0], minlength=len(keys))
    roaming = (home_count > MOST_HOMES) | (locations > MOST_LOCATIONS) | among(keys, over_limit)
    at_home = (location >= 0) & ~roaming[owner]
    owner, location, starts, rows = owner[at_home], location[at_home], starts[at_home], rows[at_home]

    visits = ranges(starts, rows)
    weight = activity(profiles)[visits] * homes.weight[location].repeat(rows)
    first, last = profiles.slot[starts], profiles.slot[starts + rows - 1]
    spent = np.add.reduceat(weight, rows.cumsum() - rows) / FULL_WEIGHT
    meanwhile = _weight_between(owner.repeat(rows) << 32 | profiles.slot[visits], weight, owner << 32, first, last)
    total = np.bincount(owner, spent, len(keys))
    share, presence = spent / (total[owner] + DOUBT), spent / (meanwhile + DOUBT)
    stays = np.rec.fromarrays([location, share, presence, first, last], STAY).view(np.ndarray)
    kept = presence >= LEAST_PRESENCE

    first_stay, _ = groups(owner)
    devices["first"][owner[first_stay]] = np.minimum.reduceat(first, first_stay)
    devices["last"][owner[first_stay]] = np.maximum.reduceat(last, first_stay)
    lifetime = devices["last"] - devices["first"] + SLOTS_A_DAY
    devices["standing"] = np.bincount(owner, spent * presence, len(keys)) * lifetime
    devices["slots"], devices["stays"] = total, np.bincount(owner[kept], minlength=len(keys))
    return Stays(keys, devices, stays.compress(kept))


def _places(locations: Keys, homes: Keys) -> Ints:
    """Each location's index among the homes, or -1. Looking them up in order keeps to the processor's cache."""
    ordered, rank = ranks(locations)
    found, at = find(ordered, homes)
    places = np.full(len(ordered), -1)
    places[found] = at
    return places[rank]


def _weight_between(moments: Ints, weight: Ints, device: Ints, first: Column, last: Column) -> Floats:
    """Each device's weighted slots from `first` to `last`, with margins. A moment is a device plus a slot."""
    by_time = order(moments)
    moments, so_far = moments[by_time], np.append(0, weight[by_time].cumsum())
    start = moments.searchsorted(device + first - MARGIN_SLOTS)
    end = moments.searchsorted(device + last + MARGIN_SLOTS, "right")
    return np.asarray((so_far[end] - so_far[start]) / FULL_WEIGHT)

"""Who lives with whom. A device links to its host: the device of higher standing that best covers its stays.

A guest has one host, at its own home, so it cannot join two homes. A link depends only on the stays of its
device and of those who share a location with it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Column, Floats, Ints, Mask, groups, heads, order, portions, ranges
from geosim.scoring.households.stays import MARGIN_SLOTS, Stays
from geosim.scoring.slots import SLOTS_A_DAY

LEAST_STRENGTH = 0.25
SURE_STRENGTH = 0.28
"""Besides its host, a device links to all who reach this strength, after a discount for devices that were seen little.
That joins the devices on a home's IPv4 address to those on its IPv6 prefix."""
DOUBTED_SLOTS, DOUBTED_LIFETIME = 6, 2 * SLOTS_A_DAY
"""That discount halves the strength of a device with this many slots, or with a life this long."""
SHARE_POWER = 0.75
STAYS_AT_ONCE = 1 << 13


class Links(NamedTuple):
    device: Column
    host: Column
    """Both are indices into the keys of a `Stays`."""
    strength: Floats
    """From 0 to 1: about the share of the device's time at home in which the host lived there too."""


def find_links(stays: Stays) -> Iterator[Links]:
    """Every device's links, some devices at a time. The keys must be sorted, as their order breaks ties."""
    owner, location = stays.owners(), stays.stays["location"]
    by_location = _order_in_place(location)
    visitors = np.bincount(location).astype(np.int32)
    first_visitor = visitors.cumsum(dtype=np.int32) - visitors
    seniority = np.empty(len(stays.keys), np.int32)
    seniority[order(stays.devices["standing"].view(np.uint32))] = np.arange(len(seniority), dtype=np.int32)
    visitor_seniority = seniority[owner][by_location]

    end = 0
    for some in portions(stays.devices["stays"], STAYS_AT_ONCE):
        start, end = end, end + int(stays.devices["stays"][some].sum())
        sizes = visitors[location[start:end]].astype(np.int64)
        others = ranges(first_visitor[location[start:end]].astype(np.int64), sizes)
        senior = visitor_seniority[others] > seniority[owner[start:end]].repeat(sizes)
        own, theirs = np.arange(start, end).repeat(sizes)[senior], by_location[others[senior]]
        yield _chosen(stays, _strengths(stays, own, theirs, owner[own], owner[theirs]))


def _order_in_place(location: Column) -> Column:
    """As `order`, in a third of the memory."""
    words = np.empty((len(location), 2), "<i4")
    words[:, 0], words[:, 1] = np.arange(len(location), dtype=np.int32), location
    words.view("<i8").sort(axis=0)
    return words[:, 0].copy()


def _strengths(stays: Stays, own: Ints, theirs: Column, device: Column, host: Column) -> Links:
    """Sums pairs of stays at one location to pairs of devices."""
    mine, other, lives = stays.stays.take(own), stays.stays.take(theirs), stays.devices.take(host)
    first, last = mine["first"].astype(np.float64), mine["last"].astype(np.float64)

    def covered(start: Column, end: Column) -> Floats:
        return np.asarray(np.maximum(np.minimum(last, end) - np.maximum(first, start) + 1, 0) / (last - first + 1))

    # An address passes to other homes, so stays must meet in time. A host that was not seen anywhere before
    # its stay, or after it, may have been there all the same: a cookie that is cleared is such a host.
    start, end = other["first"] - MARGIN_SLOTS, other["last"] + MARGIN_SLOTS
    possible = covered(np.where(start <= lives["first"], first, start), np.where(end >= lives["last"], last, end))
    together = (4 * possible + 3 * covered(start, end) + covered(other["first"], other["last"])) / 8
    relative_presence = np.minimum(other["presence"].astype(np.float64) / mine["presence"], 1)

    by_pair = order(device, host)
    starts, _ = groups(device[by_pair], host[by_pair])
    overlap, own_share, host_share = (
        np.add.reduceat(column[by_pair], starts)
        for column in (
            mine["share"] * relative_presence * together,
            mine["share"] * possible,
            other["share"] * possible,
        )
    )
    # Colleagues overlap too, but each of the two spends most of its time where the other never is.
    strength = overlap * np.maximum(own_share, host_share) ** SHARE_POWER
    return Links(device[by_pair[starts]], host[by_pair[starts]], strength)


def _chosen(stays: Stays, pairs: Links) -> Links:
    pairs = _where(pairs, pairs.strength >= LEAST_STRENGTH)
    starts, sizes = groups(pairs.device)
    strongest = (pairs.strength == np.maximum.reduceat(pairs.strength, starts).repeat(sizes)).nonzero()[0]
    devices = stays.devices.take(pairs.device)
    slots, lifetime = devices["slots"], devices["last"] - devices["first"] + 1.0
    certainty = slots / (slots + DOUBTED_SLOTS) * lifetime / (lifetime + DOUBTED_LIFETIME)
    chosen = pairs.strength * certainty >= SURE_STRENGTH
    chosen[strongest[heads(pairs.device[strongest])]] = True
    return _where(pairs, chosen)


def _where(links: Links, keep: Mask) -> Links:
    return Links(*(column[keep] for column in links))

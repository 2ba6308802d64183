"""The signs that `match` weighs, from what two devices share and from their whole profiles.

What a pair shares is known from the visitors of the seed's locations alone, and gives an upper bound on its strength.
So a query with a minimum strength need not read the profiles of the crowds at gateways and hotspots.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Column, Floats, Ints, Keys, Mask, groups
from geosim.scoring.kinds import DeviceKind, DeviceKinds
from geosim.scoring.links import Links, Pairs
from geosim.scoring.slots import SLOTS_A_DAY, UNDATED
from geosim.scoring.stays import SlotSets, Stays
from geosim.scoring.visits import Visits

_WEEK = 7 * SLOTS_A_DAY
_NO_RIVAL = 0.1
"""The scale of `Totals.claims` in the sign `rivals`: about what one location with three other devices adds."""
_FEW_HOURS = 2.0
"""Shrinks the daily rhythm of a device with few visits towards none."""


class Totals(NamedTuple):
    """Sums over some of a device's locations. All but `visits` leave out those where it is alone."""

    visits: Floats
    in_company: Floats
    returns: Floats
    claims: Floats
    """The sum of squared `exclusiveness`: high if the device shares private locations with a few others."""

    @staticmethod
    def of(device: Ints, visits: Floats, popularity: Floats, devices: int) -> "Totals":
        """From a row for each location of each numbered device."""
        company = popularity > 1
        columns = visits, visits * company, np.log(visits) * company, exclusiveness(popularity) ** 2
        return Totals._make(np.bincount(device, column, devices).astype(np.float64) for column in columns)

    def take(self, rows: Ints) -> "Totals":
        return Totals._make(column.take(rows) for column in self)


class Shared(NamedTuple):
    """A row for each pair, with sums over its shared locations."""

    seed: Ints
    """As in `Pairs`, like the next three."""
    seed_number: Ints
    neighbour_number: Ints
    locations: Ints
    fewest_visits: Floats
    exclusive: Floats
    haunts: Floats
    overlap: Floats
    claims: Floats
    seed_returns: Floats
    neighbour_returns: Floats
    neighbour_visits: Floats
    meetings: Floats
    """The slots in which both were at the location."""

    @staticmethod
    def of(links: Links, pairs: Pairs, own: Stays, visitors: Stays) -> "Shared":
        """`links` are between the counts of `own` and `visitors`."""
        total, x, y = pairs.total, links.seed_count.take(pairs.mine), links.visitor_count.take(pairs.theirs)
        log_x, log_y = np.log(x), np.log(y)
        exclusive = exclusiveness(links.popularity.take(pairs.mine))
        seed_rows, visitor_rows = links.seed_row.take(pairs.mine), links.visitor_row.take(pairs.theirs)
        meetings = own.slots.common(seed_rows, visitors.slots, visitor_rows)
        return Shared(
            pairs.seed,
            pairs.seed_number,
            pairs.neighbour_number,
            pairs.shared,
            fewest_visits=total(np.minimum(x, y)),
            exclusive=total(exclusive),
            haunts=total((1 + log_x) * (1 + log_y) * exclusive),
            overlap=total(np.sqrt(x * y)),
            claims=total(exclusive * exclusive),
            seed_returns=total(log_x),
            neighbour_returns=total(log_y),
            neighbour_visits=total(y),
            meetings=total(meetings),
        )

    def where(self, keep: Mask) -> "Shared":
        rows = keep.nonzero()[0]
        return Shared._make(column.take(rows) for column in self)

    def best_signs(self, seeds: Totals) -> list[Floats | float]:
        """The most that each sign can be, whatever else the neighbour does. `seeds` may leave out some locations."""
        neighbour = Totals(self.neighbour_visits, self.neighbour_visits, self.neighbour_returns, self.claims)
        *by_location, together = self.location_signs(seeds.take(self.seed_number), neighbour)
        return [*by_location, 0.0, 1.0, together, np.minimum(self.meetings, 1), 0.0, 0.0]

    def location_signs(self, a: Totals, b: Totals) -> list[Floats]:
        """`exclusive`, `haunts`, `shares`, `missed`, `rivals` and `together`. None of them grows with `a` or `b`."""

        def unshared(of_a: Floats, of_b: Floats, floor: float) -> Floats:
            logs: Floats = np.log((1 + np.maximum(of_a, 0) / floor) * (1 + np.maximum(of_b, 0) / floor))
            return logs

        # While input flows, one read can be behind another, which must not divide by zero.
        return [
            np.log(self.exclusive),
            np.log(self.haunts),
            np.log(self.overlap / np.sqrt(np.maximum(a.in_company * b.in_company, 1))),
            -unshared(a.returns - self.seed_returns, b.returns - self.neighbour_returns, 1),
            -unshared(a.claims - self.claims, b.claims - self.claims, _NO_RIVAL),
            np.sqrt(self.meetings / np.sqrt(np.maximum(a.visits * b.visits, 1))),
        ]


class Crowds(NamedTuple):
    """Rows of profiles, and how many devices share each row's location in its period."""

    rows: Visits
    popularity: Floats


@dataclass(frozen=True)
class Traits:
    """What `match` needs from whole profiles, by device number."""

    totals: Totals
    active: SlotSets
    rhythm: Floats
    """Sightings by the slot of the day, centred, and of length under 1."""
    accompanied: Floats
    """In how many of its sightings another device was at the same location in the same slot."""
    kinds: DeviceKinds

    @staticmethod
    def of(devices: Keys, kinds: DeviceKinds, sightings: Crowds, counts: Crowds) -> "Traits":
        """`counts` are the sightings' `slot_counts`."""
        visits = counts.rows.count.astype(np.float64)
        totals = Totals.of(_numbers(counts.rows.key, devices), visits, counts.popularity, len(devices))
        device, slot = _numbers(sightings.rows.key, devices), sightings.rows.slot
        accompanied = np.bincount(device, (sightings.popularity > 1) & (slot != UNDATED), len(devices))
        active, rhythm = SlotSets.of(device, slot, len(devices)), _rhythm(device, slot, len(devices))
        return Traits(totals, active, rhythm, accompanied.astype(np.float64), kinds)

    def signs(self, shared: Shared) -> list[Floats]:
        """A column of pairs for each of `match.SIGNS`."""
        a, b = shared.seed_number, shared.neighbour_number
        totals_a, totals_b = self.totals.take(a), self.totals.take(b)
        *by_location, together = shared.location_signs(totals_a, totals_b)
        kind_a, kind_b = self.kinds.take(a), self.kinds.take(b)
        unlike = (kind_a != kind_b) & (kind_a != DeviceKind.UNKNOWN) & (kind_b != DeviceKind.UNKNOWN)
        accompanied = np.sqrt(self.accompanied.take(a) * self.accompanied.take(b))
        company = shared.meetings / np.maximum(accompanied, np.maximum(shared.meetings, 1)) * unlike
        hours = np.einsum("ij,ij->i", self.rhythm.take(a, axis=0), self.rhythm.take(b, axis=0))
        never_met = -np.log1p(self.active.common(a, self.active, b)) / (1 + shared.meetings) ** 2
        sizes = -np.abs(np.log(np.maximum(totals_a.visits, 1) / np.maximum(totals_b.visits, 1))) * ~unlike
        return [*by_location, self._gap(a, b), hours, together, company, never_met, sizes]

    def _gap(self, a: Ints, b: Ints) -> Floats:
        """An undated device may have been seen at any time, so it has no gap to any other."""
        first_a, last_a = self.active.first.take(a), self.active.last.take(a)
        first_b, last_b = self.active.first.take(b), self.active.last.take(b)
        dated = (first_a <= last_a) & (first_b <= last_b)
        gap = np.maximum(np.maximum(first_a - last_b, first_b - last_a), 0) * dated
        share: Floats = gap / (gap + (last_a - first_a) + (last_b - first_b) + _WEEK)
        return -share


def _rhythm(device: Ints, slot: Column, devices: int) -> Floats:
    cells = np.bincount(device * SLOTS_A_DAY + slot % SLOTS_A_DAY, slot != UNDATED, devices * SLOTS_A_DAY)
    rhythm: Floats = np.sqrt(cells).reshape(devices, SLOTS_A_DAY)
    rhythm -= rhythm.mean(axis=1, keepdims=True)
    rhythm /= np.sqrt(np.einsum("ij,ij->i", rhythm, rhythm) + _FEW_HOURS)[:, None]
    return rhythm


def _numbers(keys: Keys, devices: Keys) -> Ints:
    """Where each of some sorted keys is among the devices."""
    starts, sizes = groups(keys)
    return devices.searchsorted(keys[starts]).repeat(sizes)


def exclusiveness(popularity: Floats) -> Floats:
    """1 / (the number of other visitors of a location), or 0 where a device is alone."""
    part: Floats = (popularity > 1) / np.maximum(popularity - 1, 1)
    return part

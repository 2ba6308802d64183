"""Where each city's people go, and how far."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Floats, Ints

EARTH_MILES = 3958.8
BANDS = {"top 2%": 0.02, "2-20%": 0.2, "20-50%": 0.5, "the rest": 1.0}


def miles(lat: Floats, lon: Floats, other_lat: Floats, other_lon: Floats) -> Floats:
    """Great-circle distances between points in degrees."""
    north, east = np.radians(other_lat - lat), np.radians(other_lon - lon)
    half = np.sin(north / 2) ** 2 + np.cos(np.radians(lat)) * np.cos(np.radians(other_lat)) * np.sin(east / 2) ** 2
    distance: Floats = 2 * EARTH_MILES * np.arcsin(np.sqrt(np.minimum(half, 1)))
    return distance


class Localness(NamedTuple):
    """Each is by city, and 0 for a city that is no origin."""

    mean_contribution_distance: Floats
    radius_of_gyration: Floats
    city_locality: Floats


@dataclass(frozen=True)
class Preference:
    """A row for each (origin, destination) with records, among cities numbered from 0."""

    cities: int
    origin: Ints
    destination: Ints
    records: Ints
    distance: Floats

    @cached_property
    def outflow(self) -> Floats:
        """The records from each city."""
        return np.bincount(self.origin, self.records, self.cities).astype(np.float64)

    @cached_property
    def share(self) -> Floats:
        """p(origin, destination)."""
        return self.records / self.outflow[self.origin]

    def localness(self) -> Localness:
        away = self.origin != self.destination
        travelled = float(self.records[away] @ self.distance[away])
        beta = travelled / self.records[away].sum() if travelled else 1.0
        return Localness(
            self._mean(self.distance), np.sqrt(self._mean(self.distance**2)), self._mean(np.exp(-self.distance / beta))
        )

    def within(self, limits: Floats) -> Floats:
        """The share of all records that go no further than each of some ascending distances."""
        counts = np.bincount(limits.searchsorted(self.distance), self.records, len(limits))
        shares: Floats = counts.cumsum()[: len(limits)] / self.records.sum()
        return shares

    def _mean(self, values: Floats) -> Floats:
        return np.bincount(self.origin, self.share * values, self.cities).astype(np.float64)


def bands(records: Ints) -> Ints:
    """The place in BANDS of each destination of one origin, by the share of them that it prefers to this one."""
    ahead = len(records) - np.sort(records).searchsorted(records, "right")
    return np.searchsorted(list(BANDS.values()), ahead / len(records), "right")

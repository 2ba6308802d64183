"""Who the devices belong to, where those people go and what they like.

Devices, people and places are numbers. Consecutive devices form households, towns and regions, and
no place is shared beyond a region, so the network has the same shape whatever its size.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geosim.streams.analysis.traffic.chance import Chance, Flags, Ints


class City(NamedTuple):
    name: str
    state: str
    lat: float
    lon: float
    weight: float


CITIES = (
    City("New York", "NY", 40.73, -73.93, 19),
    City("Los Angeles", "CA", 34.05, -118.24, 13),
    City("Chicago", "IL", 41.86, -87.73, 9),
    City("Dallas", "TX", 32.78, -96.80, 8),
    City("Houston", "TX", 29.76, -95.37, 7),
    City("Atlanta", "GA", 33.75, -84.39, 6),
    City("Philadelphia", "PA", 39.99, -75.16, 6),
    City("Miami", "FL", 25.78, -80.29, 6),
    City("Phoenix", "AZ", 33.45, -112.07, 5),
    City("Boston", "MA", 42.33, -71.14, 5),
    City("Seattle", "WA", 47.61, -122.28, 4),
    City("Denver", "CO", 39.74, -104.99, 3),
)
EXCHANGE_SHARES = (6, 4, 29, 41, 5, 10, 4)  # Table 3 of the paper.
PUBLISHERS = 400

# The households of a town: how many there are of each make-up, given as the devices of each person.
HOUSEHOLDS = {(1,): 70, (2,): 190, (1, 1): 200, (2, 1): 25, (3,): 5, (2, 2): 10, (2, 1, 1, 1): 4}
_HOMES = [people for people, count in HOUSEHOLDS.items() for _ in range(count)]
_HOMES = [_HOMES[i * 101 % len(_HOMES)] for i in range(len(_HOMES))]  # Mixed, for populations under a town.
_PEOPLE = [devices for people in _HOMES for devices in people]
_HOUSEHOLD_OF = np.repeat(np.arange(len(_HOMES)), [sum(people) for people in _HOMES])
_OWNER_OF = np.repeat(np.arange(len(_PEOPLE)), _PEOPLE)
TOWN = len(_OWNER_OF)
REGION = 25 * TOWN

# A place is a number times KINDS, plus its kind. The kinds from PASSING up are a device's own:
# addresses that it had for a while and that nobody else is seen at.
HOME, SECOND_HOME, WORKPLACE, CAFE, HOTSPOT, PASSING = range(6)
KINDS = 16
WORKPLACES_A_TOWN, CAFES_A_TOWN, HOTSPOTS_A_REGION = 60, 100, 60


def owner(device: Ints) -> Ints:
    return device // TOWN * TOWN + _OWNER_OF[device % TOWN]


def household(device: Ints) -> Ints:
    return device // TOWN * TOWN + _HOUSEHOLD_OF[device % TOWN]


@dataclass(frozen=True)
class Population:
    chance: Chance

    def place(self, device: Ints, session: Ints, at_work: Flags, active: Flags) -> Ints:
        """Where each session happens. `at_work` marks office hours, and `active` the much-used devices."""
        chance, person = self.chance, owner(device)
        town, region = device // TOWN * TOWN, device // REGION * REGION
        # Habits are the household's and the places the person's, so one owner's devices meet most.
        habit, outing = chance.uniform("habit", household(device)), chance.uniform("outing", session)
        workplace = town + chance.below("workplace", person, WORKPLACES_A_TOWN, skew=2)
        cafe = town + chance.below("cafe", person * 2 + session % 2, CAFES_A_TOWN, skew=2)
        hotspot = region + chance.below("hotspot", person, HOTSPOTS_A_REGION, skew=6.05)
        passing = PASSING + chance.below("passing", session, KINDS - PASSING, skew=2)
        options = [
            ((habit < 0.2) & (outing < 0.35), hotspot * KINDS + HOTSPOT),
            ((habit > 0.1) & (habit < 0.34) & (outing > 0.4) & at_work, workplace * KINDS + WORKPLACE),
            ((habit < 0.34) & (outing > 0.85), cafe * KINDS + CAFE),
            ((habit > 0.34) & (outing < 0.15) & active, person * KINDS + SECOND_HOME),
            ((outing > 0.776) & active, device * KINDS + passing),
        ]
        home = household(device) * KINDS + HOME
        return np.select([when for when, _ in options], [where for _, where in options], home)

    def city(self, place: Ints) -> Ints:
        """An index into CITIES. Hotspots lie anywhere, as airports do; other places are in their town."""
        number = place // KINDS
        area = np.where(place % KINDS == HOTSPOT, -1 - number, number // TOWN)
        return self.chance.choice("city", area, [city.weight for city in CITIES])

    def exchange(self, device: Ints) -> Ints:
        return self.chance.choice("exchange", device, EXCHANGE_SHARES)

    def publisher(self, device: Ints, session: Ints) -> Ints:
        """Most devices are seen at one publisher only, and often at their household's favourite."""
        shared = self.chance.uniform("shared taste", device) < 0.55
        straying = self.chance.uniform("straying", session) < 0.02
        taste = np.where(straying, session * 3, np.where(shared, household(device) * 3 + 1, device * 3 + 2))
        return self.chance.below("taste", taste, PUBLISHERS, skew=3)

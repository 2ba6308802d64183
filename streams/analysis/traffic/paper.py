"""Phones and tablets, seen as seldom as in the data of Provost, Martens and Murray (2015).

A device sends 7.6 requests from 1.66 addresses, and 30% of devices are seen once. From 50,000 devices up, the
median device has one neighbour and the mean one about 71. Consecutive devices form households, towns and regions,
and no place is shared beyond a region, so the network has the same shape whatever its size.
"""

import numpy as np

from geosim.streams.analysis.traffic.chance import Chance, Flags, Ints
from geosim.streams.analysis.traffic.hardware import HANDHELDS
from geosim.streams.analysis.traffic.population import (
    EXCHANGE_SHARES,
    PLACE_KINDS,
    Sessions,
    city_of,
    further_requests,
    local_hour,
)

# The households of a town: how many there are of each make-up, given as the devices of each person.
HOUSEHOLDS = {(1,): 70, (2,): 190, (1, 1): 200, (2, 1): 25, (3,): 5, (2, 2): 10, (2, 1, 1, 1): 4}
_HOMES = [people for people, count in HOUSEHOLDS.items() for _ in range(count)]
_HOMES = [_HOMES[i * 101 % len(_HOMES)] for i in range(len(_HOMES))]  # Mixed, for populations under a town.
_PEOPLE = [devices for people in _HOMES for devices in people]
_HOUSEHOLD_OF = np.repeat(np.arange(len(_HOMES)), [sum(people) for people in _HOMES])
_OWNER_OF = np.repeat(np.arange(len(_PEOPLE)), _PEOPLE)
TOWN = len(_OWNER_OF)
REGION = 25 * TOWN

# The kinds from PASSING up are a device's own: addresses that it had for a while and that nobody else is seen at.
HOME, SECOND_HOME, WORKPLACE, CAFE, HOTSPOT, PASSING = range(6)
WORKPLACES_A_TOWN, CAFES_A_TOWN, HOTSPOTS_A_REGION = 60, 100, 60

# Groups of devices: their share and the sessions of each. Those of the first send a single request.
SHARES = (0.3, 0.3, 0.12, 0.1, 0.08, 0.05, 0.03, 0.015, 0.004, 0.001)
SESSIONS = (1, 1, 2, 3, 5, 9, 18, 35, 70, 150)
REQUESTS_A_DEVICE = 7.6


class PaperPopulation:
    computer_share, handheld_share = 0.0, 1.0

    def __init__(self, chance: Chance, devices: int) -> None:
        self.chance, self.devices = chance, devices
        self.expected_requests = devices * REQUESTS_A_DEVICE
        # The dirty devices are a last group, of one session each.
        self._sessions = np.array((*SESSIONS, 1))
        self._first_rank = np.rint(np.cumsum((0, *SHARES)) * devices).astype(np.int64)
        self._first_ticket = np.append(0, np.cumsum(np.diff(self._first_rank) * SESSIONS))
        self.tickets = int(self._first_ticket[-1])

    def sessions(self, ticket: Ints, number: Ints, start: Ints) -> Sessions:
        chance = self.chance
        group = np.searchsorted(self._first_ticket, ticket, side="right") - 1
        device = self._first_rank[group] + (ticket - self._first_ticket[group]) // self._sessions[group]
        clean = device < self.devices
        device[clean] = chance.shuffled("devices", device[clean], self.devices)
        hour = local_hour(start)
        place = self._place(device, number, (hour >= 8) & (hour < 18), self._sessions[group] > 1)
        requests = np.where(clean & (group > 0), 1 + (group == 1) + further_requests(chance, number), 1)
        return Sessions(start, device, place, number, chance.choice("exchange", device, EXCHANGE_SHARES), requests)

    def owner(self, device: Ints) -> Ints:
        return device // TOWN * TOWN + _OWNER_OF[device % TOWN]

    def home(self, device: Ints) -> Ints:
        return device // TOWN * TOWN + _HOUSEHOLD_OF[device % TOWN]

    def model(self, device: Ints) -> Ints:
        return self.chance.choice("model", device, [model.share for model in HANDHELDS])

    def leases(self, place: Ints, ts: Ints) -> tuple[Ints, Ints]:
        return place, place

    def city(self, place: Ints) -> Ints:
        """Hotspots lie anywhere, as airports do; other places are in their town."""
        number = place // PLACE_KINDS
        return city_of(self.chance, np.where(place % PLACE_KINDS == HOTSPOT, -1 - number, number // TOWN))

    def publisher(self, device: Ints, session: Ints, publishers: int) -> Ints:
        """Most devices are seen at one publisher only, and often at their household's favourite."""
        shared = self.chance.uniform("shared taste", device) < 0.55
        straying = self.chance.uniform("straying", session) < 0.02
        taste = np.where(straying, session * 3, np.where(shared, self.home(device) * 3 + 1, device * 3 + 2))
        return self.chance.below("taste", taste, publishers, skew=3)

    def _place(self, device: Ints, session: Ints, at_work: Flags, active: Flags) -> Ints:
        """Where each session happens. `at_work` marks office hours, and `active` the much-used devices."""
        chance, person = self.chance, self.owner(device)
        town, region = device // TOWN * TOWN, device // REGION * REGION
        # Habits are the household's and the places the person's, so one owner's devices meet most.
        habit, outing = chance.uniform("habit", self.home(device)), chance.uniform("outing", session)
        workplace = town + chance.below("workplace", person, WORKPLACES_A_TOWN, skew=2)
        cafe = town + chance.below("cafe", person * 2 + session % 2, CAFES_A_TOWN, skew=2)
        hotspot = region + chance.below("hotspot", person, HOTSPOTS_A_REGION, skew=6.05)
        passing = PASSING + chance.below("passing", session, PLACE_KINDS - PASSING, skew=2)
        options = [
            ((habit < 0.2) & (outing < 0.35), hotspot * PLACE_KINDS + HOTSPOT),
            ((habit > 0.1) & (habit < 0.34) & (outing > 0.4) & at_work, workplace * PLACE_KINDS + WORKPLACE),
            ((habit < 0.34) & (outing > 0.85), cafe * PLACE_KINDS + CAFE),
            ((habit > 0.34) & (outing < 0.15) & active, person * PLACE_KINDS + SECOND_HOME),
            ((outing > 0.776) & active, device * PLACE_KINDS + passing),
        ]
        home = self.home(device) * PLACE_KINDS + HOME
        return np.select([when for when, _ in options], [where for _, where in options], home)

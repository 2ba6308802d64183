"""Where a person is at any moment, and which addresses a home has then."""

import numpy as np

from geosim.streams.analysis.traffic.chance import Chance, Flags, Ints
from geosim.streams.analysis.traffic.population import HOUR_MS, LOCAL_MS, PLACE_KINDS
from geosim.streams.analysis.traffic.settings import Homes
from geosim.streams.analysis.traffic.town import HOMES_A_TOWN
from geosim.streams.runtime.clock import DAY_MS

# The kinds of place. Those of a town are numbered from its first home's number, and OUTDOORS has no address.
HOME, OFFICE, CAFE, HOTEL, GATEWAY, RELAY_SERVER, OUTDOORS = range(7)
OFFICES_A_TOWN, CAFES_A_TOWN, HOTELS_A_TOWN, GATEWAYS_A_TOWN, RELAY_SERVERS = 90, 60, 12, 16, 3
_POOL_HOMES, _POOL_ADDRESSES, _POOL_STEP = 16, 23, 7
"""A provider's pool renumbers all its homes at once, by moving each so many addresses on."""
_TRIP_DAYS, _OUTING_HOURS = 3, 3


def place_of(number: Ints, kind: int) -> Ints:
    return number * PLACE_KINDS + kind


def during(who: Ints, period: Ints) -> Ints:
    """One subject for a question about somebody in a period, such as a day."""
    return who << 24 ^ period


class Whereabouts:
    def __init__(self, chance: Chance, settings: Homes, homes: int) -> None:
        self._chance, self._settings, self._homes = chance, settings, homes

    def place(self, person: Ints, home: Ints, ts: Ints) -> Ints:
        chance, settings = self._chance, self._settings
        hours = (ts + LOCAL_MS) // HOUR_MS + chance.below("early riser", person, 4) - 1
        day, hour = np.divmod(hours, 24)
        today, weekday = during(person, day), (day + 3) % 7 < 5
        # Half of the homes go out and travel as one party, and in the others each person goes alone.
        party = np.where(chance.uniform("close family", home) < 0.5, home * 2, person * 2 + 1)
        trip, evening = during(party, day // _TRIP_DAYS), during(party, day)
        outing = during(person, hours // _OUTING_HOURS)

        works = weekday & self.has_office(person) & (chance.uniform("office day", today) < 0.75)
        visits = chance.uniform("visit", evening) < settings.visiting
        going_out = np.where((hour >= 9) & (hour < 22), chance.uniform("outing", outing), 1)
        friend = self.any_home(home, "friend", party * 2 + chance.below("which friend", evening, 2, skew=2))
        cafe = self._in_town(home, "cafe", person * 4 + chance.below("which cafe", outing, 4, skew=2), CAFES_A_TOWN)
        hotel = self._in_town(home, "hotel", trip, HOTELS_A_TOWN)
        options = [
            (chance.uniform("trip", trip) < settings.travelling, place_of(hotel, HOTEL)),
            (works & (hour >= 9) & (hour < 17), self.office(person, home)),
            (works & ((hour == 8) | (hour == 17)), place_of(home, OUTDOORS)),
            (visits & (hour >= 18), place_of(friend, HOME)),
            (going_out < 0.07, place_of(cafe, CAFE)),
            (going_out < 0.17, place_of(home, OUTDOORS)),
        ]
        return np.select([when for when, _ in options], [where for _, where in options], place_of(home, HOME))

    def has_office(self, person: Ints) -> Flags:
        return self._chance.uniform("worker", person) < self._settings.workers

    def office(self, person: Ints, home: Ints) -> Ints:
        return place_of(self._in_town(home, "office", person, OFFICES_A_TOWN), OFFICE)

    def gateway(self, device: Ints, home: Ints, ts: Ints) -> Ints:
        """A phone keeps its carrier's address for a day."""
        return place_of(self._in_town(home, "gateway", during(device, ts // DAY_MS), GATEWAYS_A_TOWN), GATEWAY)

    def any_home(self, near: Ints, question: str, about: Ints) -> Ints:
        """One in the same town."""
        first = near // HOMES_A_TOWN * HOMES_A_TOWN
        homes = np.clip(self._homes - first, 1, HOMES_A_TOWN)
        return first + (self._chance.uniform(question, about) * homes).astype(np.int64)

    def leases(self, place: Ints, ts: Ints) -> tuple[Ints, Ints]:
        """Only homes change address. With every second IPv4 lease comes a new IPv6 prefix, which nobody had before."""
        chance, (number, kind) = self._chance, np.divmod(place, PLACE_KINDS)
        pool, seat = np.divmod(number, _POOL_HOMES)
        lease_ms = self._settings.lease_days * DAY_MS * 8 ** (2 * chance.uniform("lease", pool) - 1)
        lease = np.where(kind == HOME, ts / lease_ms + 2 * chance.uniform("lease start", pool), 0).astype(np.int64)
        leased = place_of(pool * _POOL_ADDRESSES + (seat + lease * _POOL_STEP) % _POOL_ADDRESSES, HOME)
        return np.where(kind == HOME, leased, place), place << 16 | lease // 2 % 2**16

    def _in_town(self, home: Ints, question: str, about: Ints, places: int) -> Ints:
        """One of so many places, of which a few are large and most are small."""
        return home // HOMES_A_TOWN * HOMES_A_TOWN + self._chance.below(question, about, places, skew=2)

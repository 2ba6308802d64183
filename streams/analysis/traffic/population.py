"""What the generator needs to know of a population. Devices, people, homes and places are numbers."""

from typing import NamedTuple, Protocol

import numpy as np

from geosim.streams.analysis.traffic.chance import Chance, Ints

HOUR_MS = 3_600_000
LOCAL_MS = -6 * HOUR_MS  # One clock for the whole country.
EXCHANGE_SHARES = (6, 4, 29, 41, 5, 10, 4)  # Table 3 of the paper.
RELAY = len(EXCHANGE_SHARES)
"""The number of the exchange that gives its own servers' addresses."""
PLACE_KINDS = 16
"""A place is a number times this, plus its kind."""
NOBODY = -1
"""The home of a bot, and the owner of a bot or a TV."""
MORE_A_SESSION = 1.2  # The mean of a geometric law.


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


class Sessions(NamedTuple):
    """A session is a few requests in a row from one device at one place, as one exchange sells them."""

    start: Ints
    device: Ints
    place: Ints
    number: Ints
    """A session that several exchanges sell has one number on all of them."""
    exchange: Ints
    requests: Ints

    def take(self, rows: Ints) -> "Sessions":
        return Sessions(*(column[rows] for column in self))


class Population(Protocol):
    """Each ticket is one chance for a device to have a session, at a time that the schedule picks.

    Tickets from `tickets` up are for dirty requests: one request each, from the devices numbered from `devices` up.
    """

    chance: Chance
    devices: int
    tickets: int

    @property
    def expected_requests(self) -> float:
        """The clean ones."""

    @property
    def computer_share(self) -> float:
        """Of all sessions, as `handheld_share` is."""

    @property
    def handheld_share(self) -> float: ...

    def sessions(self, ticket: Ints, number: Ints, start: Ints) -> Sessions: ...

    def owner(self, device: Ints) -> Ints: ...

    def home(self, device: Ints) -> Ints: ...

    def model(self, device: Ints) -> Ints:
        """An index into `hardware.MODELS`."""

    def leases(self, place: Ints, ts: Ints) -> tuple[Ints, Ints]:
        """Numbers for the IPv4 address and the IPv6 prefix that each place has at that time."""

    def city(self, place: Ints) -> Ints:
        """An index into CITIES."""

    def publisher(self, device: Ints, session: Ints, publishers: int) -> Ints: ...


def local_hour(ts: Ints) -> Ints:
    return (ts + LOCAL_MS) // HOUR_MS % 24


def further_requests(chance: Chance, session: Ints) -> Ints:
    """How many requests follow the first of each session."""
    more = np.log1p(-chance.uniform("length", session)) / np.log(MORE_A_SESSION / (1 + MORE_A_SESSION))
    return np.asarray(more, np.int64)


def city_of(chance: Chance, area: Ints) -> Ints:
    return chance.choice("city", area, [city.weight for city in CITIES])

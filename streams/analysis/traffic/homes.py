"""A population in homes, whose devices are seen on most days: phones, tablets, computers, TVs and bots."""

from functools import cached_property

import numpy as np

from geosim.streams.analysis.traffic.chance import Chance, Flags, Ints
from geosim.streams.analysis.traffic.hardware import COMPUTER, PHONE, TV, models_of
from geosim.streams.analysis.traffic.population import (
    EXCHANGE_SHARES,
    HOUR_MS,
    NOBODY,
    PLACE_KINDS,
    RELAY,
    Sessions,
    city_of,
    further_requests,
    local_hour,
)
from geosim.streams.analysis.traffic.settings import Homes
from geosim.streams.analysis.traffic.town import HOMES_A_TOWN, Town
from geosim.streams.analysis.traffic.whereabouts import (
    HOME,
    OUTDOORS,
    RELAY_SERVER,
    RELAY_SERVERS,
    Whereabouts,
    place_of,
)
from geosim.streams.runtime.clock import DAY_MS

_CARRIED = 0.4
"""The share of tablets and computers that go wherever their owner does."""
_UNATTENDED = 0.2
"""The chance that a device has its session all the same, while its owner is elsewhere or before a TV's evening."""
_SAMPLED_TICKETS = 50_000


class HomesPopulation:
    def __init__(self, chance: Chance, devices: int, settings: Homes, days: float) -> None:
        self.chance, self.devices, self._settings = chance, devices, settings
        self._town = town = Town.of(settings, days, chance.seed)
        self._size = len(town.home)
        self._first_ticket = np.append(0, np.cumsum(town.tickets))
        towns, rest = divmod(devices, self._size)
        self.tickets = int(towns * self._first_ticket[-1] + self._first_ticket[rest])
        homes = towns * HOMES_A_TOWN + int(town.home[:rest].max(initial=NOBODY)) + 1
        self._whereabouts = Whereabouts(chance, settings, homes)

    @cached_property
    def _sample(self) -> Sessions:
        """Sessions of tickets picked by lot, spread over a week."""
        number = np.arange(_SAMPLED_TICKETS)
        ticket, start = self.chance.below("ticket", number, self.tickets), self.chance.below("time", number, 7 * DAY_MS)
        return self.sessions(ticket, number, start)

    @property
    def expected_requests(self) -> float:
        return float(self._sample.requests.sum() / _SAMPLED_TICKETS * self.tickets)

    @property
    def computer_share(self) -> float:
        return float(np.mean(self._devicetype(self._sample.device) == COMPUTER))

    @property
    def handheld_share(self) -> float:
        return float(np.mean(self._devicetype(self._sample.device) >= PHONE))

    def sessions(self, ticket: Ints, number: Ints, start: Ints) -> Sessions:
        """A device's first ticket always gives a session, so that every device is seen."""
        chance, clean = self.chance, ticket < self.tickets
        town, ticket_in_town = np.divmod(ticket, self._first_ticket[-1])
        row = np.searchsorted(self._first_ticket, ticket_in_town, side="right") - 1
        device = np.where(clean, town * self._size + row, self.devices + ticket - self.tickets)
        certain = ~clean | (ticket_in_town == self._first_ticket[row])

        joined = (clean & (chance.uniform("together", number) < self._settings.together)).nonzero()[0]
        sibling = self._sibling(device[joined], number[joined])
        exists = (sibling != device[joined]) & (sibling < self.devices)
        joined, device = joined[exists], np.append(device, sibling[exists])
        start = np.append(start, start[joined] + chance.below("joining", number[joined], HOUR_MS // 6))
        number = np.append(number * 2, number[joined] * 2 + 1)

        place, in_use = self._place(device, number, start)
        in_use[: len(certain)] |= certain
        exchange = chance.choice("seller", number, EXCHANGE_SHARES)
        exchange[place % PLACE_KINDS == RELAY_SERVER] = RELAY
        requests = np.where(device < self.devices, 1 + further_requests(chance, number), 1)
        return self._resold(Sessions(start, device, place, number, exchange, requests).take(in_use.nonzero()[0]))

    def owner(self, device: Ints) -> Ints:
        town, row = np.divmod(device, self._size)
        return np.where(self._town.owner[row] == NOBODY, NOBODY, town * self._size + self._town.owner[row])

    def home(self, device: Ints) -> Ints:
        town, row = np.divmod(device, self._size)
        return np.where(self._town.home[row] == NOBODY, NOBODY, town * HOMES_A_TOWN + self._town.home[row])

    def model(self, device: Ints) -> Ints:
        return models_of(self.chance, device, self._devicetype(device))

    def leases(self, place: Ints, ts: Ints) -> tuple[Ints, Ints]:
        return self._whereabouts.leases(place, ts)

    def city(self, place: Ints) -> Ints:
        """Each run of 64 homes or other places is in one city, so people are seen in several."""
        return city_of(self.chance, place // (64 * PLACE_KINDS))

    def publisher(self, device: Ints, session: Ints, publishers: int) -> Ints:
        """A favourite of the owner, the home or the device, or any publisher. Popularity follows Zipf's law."""
        chance, owner = self.chance, self.owner(device)
        whose = np.where(self.home(device) == NOBODY, 3, chance.choice("whose taste", session, (35, 10, 35, 20)))
        who = np.choose(whose, [np.where(owner == NOBODY, device, owner), self.home(device), device, session])
        favourite = (who * 4 + whose) * 8 + chance.below("favourite", session, 8, skew=2)
        return np.asarray((publishers + 1) ** chance.uniform("taste", favourite) - 1, np.int64)

    def _devicetype(self, device: Ints) -> Ints:
        return self._town.devicetype[device % self._size]

    def _sibling(self, device: Ints, session: Ints) -> Ints:
        """Another device of the same owner, or the device itself if there is none."""
        owner, owned = self.owner(device), self._town.owned[device % self._size]
        step = 1 + (self.chance.uniform("sibling", session) * (owned - 1)).astype(np.int64)
        return np.where(owner == NOBODY, device, owner + (device - owner + step) % owned)

    def _place(self, device: Ints, session: Ints, ts: Ints) -> tuple[Ints, Flags]:
        """Where each session's requests come from, and whether the device is in use then."""
        chance, settings, whereabouts = self.chance, self._settings, self._whereabouts
        devicetype, owner, home = self._devicetype(device), self.owner(device), self.home(device)
        is_bot = home == NOBODY
        home[is_bot] = whereabouts.any_home(device[is_bot] // self._size * HOMES_A_TOWN, "proxy", session[is_bot])
        owners_place = whereabouts.place(owner, home, ts)
        outdoors = owners_place % PLACE_KINDS == OUTDOORS

        is_phone = (devicetype == PHONE) & ~is_bot
        carried = (owner != NOBODY) & (is_phone | ((chance.uniform("carried", device) < _CARRIED) & ~outdoors))
        place = np.where(carried, owners_place, place_of(home, HOME))
        at_desk = (devicetype == COMPUTER) & (chance.uniform("desk", device) < settings.office_computers)
        place[at_desk] = whereabouts.office(owner[at_desk], home[at_desk])
        attended = np.where(devicetype == TV, local_hour(ts) >= 17, is_bot | (place == owners_place))

        mobile = is_phone & (outdoors | (chance.uniform("off wifi", session) < settings.gateways))
        place[mobile] = whereabouts.gateway(device[mobile], home[mobile], ts[mobile])
        relayed = chance.uniform("relayed", session) < settings.relayed
        place[relayed] = place_of(chance.below("server", session[relayed], RELAY_SERVERS), RELAY_SERVER)
        return place, attended | (chance.uniform("unattended", session) < _UNATTENDED)

    def _resold(self, sessions: Sessions) -> Sessions:
        """Adds the copies that one or two other exchanges send, a few milliseconds later."""
        draw = self.chance.uniform("resold", sessions.number)
        draw[(sessions.device >= self.devices) | (sessions.exchange == RELAY)] = 1
        share = self._settings.resold
        rows = [np.arange(len(draw)), (draw < share).nonzero()[0], (draw < share / 2).nonzero()[0]]
        copies, nth = sessions.take(np.concatenate(rows)), np.arange(3).repeat([len(some) for some in rows])
        exchange = np.where(nth > 0, (copies.exchange + nth) % len(EXCHANGE_SHARES), copies.exchange)
        return copies._replace(start=copies.start + 7 * nth, exchange=exchange)

"""What a device goes by in a request: an IFA or a cookie, and an IPv4 or an IPv6 address."""

from dataclasses import dataclass

import numpy as np

from geosim.streams.analysis.traffic import names
from geosim.streams.analysis.traffic.chance import Flags, Ints
from geosim.streams.analysis.traffic.hardware import COMPUTER, DEVICETYPES, TV
from geosim.streams.analysis.traffic.population import Population
from geosim.streams.analysis.traffic.settings import Mix
from geosim.streams.runtime.clock import DAY_MS

NO_ADDRESS = -1
_DEVICE_BITS = 40
"""An id's number is its device's, with the number of its cookie above these bits."""
_ONE_FAMILY = 0.2
"""The share of devices that always pick the same family where there are two. The others pick for each session."""


@dataclass(frozen=True)
class Identities:
    """A dirty request always has an IFA and an IPv4 address, which is where its flaw may be."""

    population: Population
    mix: Mix

    def is_browser(self, device: Ints) -> Flags:
        """Computers are the first to be browsers. Phones and tablets make up the mix's share, and TVs never do."""
        population, wanted = self.population, self.mix.browsers
        if not wanted:
            return np.zeros(len(device), np.bool_)
        of_computers = wanted / max(population.computer_share, wanted)
        of_handhelds = (wanted - population.computer_share) / population.handheld_share
        devicetype = DEVICETYPES[population.model(device)]
        share = np.select([devicetype == COMPUTER, devicetype == TV], [of_computers, 0], of_handhelds)
        return (population.chance.uniform("browser", device) < share) & (device < population.devices)

    def clears_cookies(self, device: Ints) -> Flags:
        return self.is_browser(device) & (self.population.chance.uniform("clears", device) < self.mix.cleared_cookies)

    def id_numbers(self, device: Ints, ts: Ints) -> Ints:
        chance, clears = self.population.chance, self.clears_cookies(device).nonzero()[0]
        life_ms = 3 * DAY_MS * 8 ** chance.uniform("cookie life", device[clears])
        cookie = (ts[clears] / life_ms + chance.uniform("cookie age", device[clears])).astype(np.int64)
        numbers = device.copy()
        numbers[clears] |= cookie << _DEVICE_BITS
        return numbers

    def ids(self, numbers: Ints) -> list[str]:
        """In the canonical form that seed lists take."""
        chance, ids = self.population.chance, names.texts(names.uuids(self.population.chance, "device", numbers))
        browsers = self.is_browser(numbers % 2**_DEVICE_BITS)
        ids[browsers] = "buyeruid:" + names.texts(names.hex_ids(chance, "cookie", numbers[browsers]))
        return list(ids.tolist())

    def addresses(self, device: Ints, place: Ints, session: Ints, ts: Ints) -> tuple[Ints, Ints]:
        """Numbers for each request's IPv4 address and IPv6 prefix, of which one may be NO_ADDRESS."""
        population, chance = self.population, self.population.chance
        ipv4, ipv6 = population.leases(place, ts)
        # So many networks have IPv6, and so many of their sessions use it.
        share = np.sqrt(self.mix.ipv6)
        has_both = (chance.uniform("dual stack", place) < share) & (device < population.devices)
        chooser = np.where(chance.uniform("one family", device) < _ONE_FAMILY, device * 2, session * 2 + 1)
        only_ipv6 = has_both & (chance.uniform("family", chooser) < share)
        gives_both = has_both & (chance.uniform("both addresses", session) < self.mix.both_addresses)
        return np.where(only_ipv6, NO_ADDRESS, ipv4), np.where(only_ipv6 | gives_both, ipv6, NO_ADDRESS)

"""Who lives in a town and what they own. Every town repeats one such list, and its people behave differently."""

from typing import NamedTuple

import numpy as np

from geosim.streams.analysis.traffic.chance import Ints
from geosim.streams.analysis.traffic.hardware import COMPUTER, PHONE, TABLET, TV
from geosim.streams.analysis.traffic.population import NOBODY
from geosim.streams.analysis.traffic.settings import Homes

HOMES_A_TOWN = 512
_USE = {PHONE: 1.0, TABLET: 0.7, COMPUTER: 1.0, TV: 0.9}
"""Sessions, beside a phone's."""
_BOT_USE = 6.0
_SPREAD_OF_USE = 0.7
"""The standard deviation of its logarithm."""


class Town(NamedTuple):
    """A row for each device. A person's devices are next to each other, and so are a home's."""

    home: Ints
    owner: Ints
    """The row of the owner's first device, which is a phone."""
    owned: Ints
    """How many devices the owner has."""
    devicetype: Ints
    tickets: Ints

    @staticmethod
    def of(settings: Homes, days: float, seed: int) -> "Town":
        random = np.random.default_rng(abs(seed))
        rows: list[tuple[int, int, int, int]] = []
        for home in range(HOMES_A_TOWN):
            first = len(rows)
            for _ in range(1 + random.poisson(max(settings.people_a_home - 1, 0))):
                others = (COMPUTER, settings.computers), (TABLET, settings.tablets)
                owned = [PHONE, *(devicetype for devicetype, share in others if random.random() < share)]
                rows += [(home, len(rows), len(owned), devicetype) for devicetype in owned]
            if random.random() < settings.tvs:
                rows.append((home, NOBODY, 1, TV))
            rows += [(NOBODY, NOBODY, 1, PHONE)] * random.binomial(len(rows) - first, settings.bots)
        homes, owners, counts, devicetypes = np.array(rows).T
        use = np.where(homes == NOBODY, _BOT_USE, [_USE[devicetype] for devicetype in devicetypes])
        sessions = use * settings.sessions_a_day * days * random.lognormal(0, _SPREAD_OF_USE, len(rows))
        return Town(homes, owners, counts, devicetypes, np.ceil(sessions).astype(np.int64))

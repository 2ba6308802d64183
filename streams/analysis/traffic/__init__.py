"""Seeded bid requests, with the truth about who sent them. Memory does not grow with the number of devices."""

import time
from collections.abc import Iterator

import numpy as np

from geosim.streams.analysis.traffic import names
from geosim.streams.analysis.traffic.batch import Batch
from geosim.streams.analysis.traffic.chance import Chance, Ints
from geosim.streams.analysis.traffic.consent import VENDOR
from geosim.streams.analysis.traffic.homes import HomesPopulation
from geosim.streams.analysis.traffic.identities import Identities
from geosim.streams.analysis.traffic.paper import REGION, REQUESTS_A_DEVICE, PaperPopulation
from geosim.streams.analysis.traffic.population import NOBODY, PLACE_KINDS, Population
from geosim.streams.analysis.traffic.schedule import ROWS, Schedule
from geosim.streams.analysis.traffic.settings import APPS_ONLY, BID_STREAM, HOMES, Homes, Mix
from geosim.streams.analysis.traffic.truth import Network
from geosim.streams.runtime.clock import DAY_MS

__all__ = [
    "APPS_ONLY",
    "BID_STREAM",
    "HOMES",
    "NOBODY",
    "REQUESTS_A_DEVICE",
    "VENDOR",
    "Batch",
    "Homes",
    "Mix",
    "Network",
    "Traffic",
]

MOST_DEVICES = names.ADDRESSES // PLACE_KINDS - REGION


class Traffic:
    """The requests of `devices` devices over the `days` up to `end_ms`, which is now by default.

    `homes=HOMES, mix=BID_STREAM` looks like a bid stream. Without `homes`, the devices are seen as seldom as in the
    paper's data, and without `mix` they are all apps with an IFA and an IPv4 address.

    `consent` is the share of requests that carry a permitting privacy string; those under GDPR name the
    TCF vendor VENDOR. `dirty` is the share of all requests that the wall must drop. These come on
    top, from devices of their own. The same arguments always give the same bytes.
    """

    def __init__(
        self,
        devices: int,
        *,
        homes: Homes | None = None,
        mix: Mix = APPS_ONLY,
        seed: int = 0,
        end_ms: int | None = None,
        days: float = 9,
        consent: float = 0.0,
        dirty: float = 0.0,
    ) -> None:
        if not 1 <= devices <= MOST_DEVICES:
            raise ValueError(f"devices must be from 1 to {MOST_DEVICES:,}.")
        if not (days > 0 and 0 <= consent <= 1 and 0 <= dirty < 1):
            raise ValueError("days must be positive, consent from 0 to 1, and dirty from 0 to under 1.")
        self.devices = devices
        self.end_ms = int(time.time() * 1000) if end_ms is None else end_ms
        self.start_ms = self.end_ms - int(days * DAY_MS)
        self._consent = consent
        self._population: Population = (
            HomesPopulation(Chance(seed), devices, homes, days) if homes else PaperPopulation(Chance(seed), devices)
        )
        self._identities = Identities(self._population, mix)
        self._schedule = Schedule(self._population, self.start_ms, self.end_ms, dirty)

    @property
    def expected_requests(self) -> int:
        """How many clean requests there are, to within about 5% from a few thousand devices up."""
        return round(self._population.expected_requests)

    def batches(self, size: int = 50_000) -> Iterator[Batch]:
        """All the requests, in time order to within minutes. Only the last batch may be short."""
        if size < 1:
            raise ValueError("size must be positive.")
        shared = self._identities, self._consent, self.start_ms
        waiting = np.empty((len(ROWS), 0), np.int64)
        for rows in self._schedule:
            waiting = np.concatenate([waiting, rows], axis=1)
            while waiting.shape[1] >= size:
                yield Batch(waiting[:, :size], *shared)
                waiting = waiting[:, size:]
        if waiting.size:
            yield Batch(waiting, *shared)

    def network(self) -> Network:
        """All the clean requests at once, as folded visits with each device's owner, home and type."""
        return Network.of(batch.truth for batch in self.batches())

    def device_ids(self, count: int) -> list[str]:
        """Ids as a customer list has them: of at most `count` devices that are seen, keep their id and are no bots."""
        population, sampled = self._population, count
        while True:
            device = population.chance.shuffled("sample", np.arange(min(sampled, self.devices)), self.devices)
            device = device[(population.home(device) != NOBODY) & ~self._identities.clears_cookies(device)]
            if len(device) >= count or sampled >= self.devices:
                return self.ids_of(device[:count])
            sampled *= 2

    def ids_of(self, numbers: Ints) -> list[str]:
        """The ids that `Batch.numbers`, `Truth.device` and `Network.number` stand for."""
        return self._identities.ids(numbers)

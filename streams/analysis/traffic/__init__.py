"""Seeded bid requests, shaped like the data of Provost, Martens and Murray (2015).

A device sends 7.6 requests from 1.66 addresses, and 30% of devices are seen once. From 50,000
devices up, the median device has one neighbour and the mean one about 71. Memory does not grow
with the number of devices.
"""

import time
from collections.abc import Iterator

import numpy as np

from geosim.streams.analysis.traffic import names
from geosim.streams.analysis.traffic.batch import Batch
from geosim.streams.analysis.traffic.chance import Chance, Ints
from geosim.streams.analysis.traffic.consent import VENDOR
from geosim.streams.analysis.traffic.population import KINDS, REGION, Population
from geosim.streams.analysis.traffic.schedule import REQUESTS_A_DEVICE, Schedule
from geosim.streams.runtime.clock import DAY_MS

__all__ = ["REQUESTS_A_DEVICE", "VENDOR", "Batch", "Traffic"]

MOST_DEVICES = names.ADDRESSES // KINDS - REGION


class Traffic:
    """The requests of `devices` devices over the `days` up to `end_ms`, which is now by default.

    `consent` is the share of them that carry a permitting privacy string; those under GDPR name the
    TCF vendor VENDOR. `dirty` is the share of all requests that the wall must drop. These come on
    top, from devices of their own. The same arguments always give the same bytes.
    """

    def __init__(
        self,
        devices: int,
        *,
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
        self._population = Population(Chance(seed))
        self._schedule = Schedule(self._population, devices, self.start_ms, self.end_ms, dirty)

    def batches(self, size: int = 50_000) -> Iterator[Batch]:
        """All the requests, in time order to within minutes. Only the last batch may be short."""
        if size < 1:
            raise ValueError("size must be positive.")
        shared = self._population, self.devices, self._consent, self.start_ms
        waiting = np.empty((4, 0), np.int64)
        for rows in self._schedule:
            waiting = np.concatenate([waiting, rows], axis=1)
            while waiting.shape[1] >= size:
                yield Batch(waiting[:, :size], *shared)
                waiting = waiting[:, size:]
        if waiting.size:
            yield Batch(waiting, *shared)

    def device_ids(self, count: int) -> list[str]:
        """A sample of the devices, all of which send clean requests. It has at most `devices` ids."""
        return self.ids_of(
            self._population.chance.shuffled("sample", np.arange(min(count, self.devices)), self.devices)
        )

    def ids_of(self, numbers: Ints) -> list[str]:
        """The ids of devices that `Batch.numbers` names."""
        return names.uuids(self._population.chance, "device", numbers)

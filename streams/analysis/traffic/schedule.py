"""When each device is seen.

Sessions are numbered in time order, and a permutation deals the population's tickets out to them, so any stretch
of time can be made on its own.
"""

from collections.abc import Iterator

import numpy as np

from geosim.streams.analysis.traffic.chance import Ints
from geosim.streams.analysis.traffic.population import Population, local_hour

BUSY_BY_HOUR = (4, 3, 2, 2, 2, 3, 5, 7, 8, 8, 8, 9, 10, 9, 9, 9, 10, 11, 12, 13, 13, 12, 9, 6)
REFRESH_MS = 30_000
SESSIONS_A_STEP = 16_384
ROWS = ("ts", "device", "place", "session", "exchange")


class Schedule:
    def __init__(self, population: Population, start_ms: int, end_ms: int, dirty: float):
        self._population, self._end_ms = population, end_ms
        self._total = population.tickets + round(population.expected_requests * dirty / (1 - dirty))
        self._times = np.linspace(start_ms, end_ms, 4096)
        busy = np.take(BUSY_BY_HOUR, local_hour(self._times[1:].astype(np.int64)))
        self._sessions_by_then = np.append(0, np.cumsum(busy)) / busy.sum() * self._total

    def __iter__(self) -> Iterator[Ints]:
        """Arrays with a column for each request, and a row for each of ROWS."""
        for first in range(0, self._total, SESSIONS_A_STEP):
            yield self._requests(np.arange(first, min(first + SESSIONS_A_STEP, self._total)))

    def _requests(self, number: Ints) -> Ints:
        chance = self._population.chance
        moment = number + chance.uniform("moment", number)
        start = np.interp(moment, self._sessions_by_then, self._times).astype(np.int64)
        *columns, requests = self._population.sessions(chance.shuffled("sessions", number, self._total), number, start)
        rows = np.repeat(np.stack(columns), requests, axis=1)
        nth = np.arange(rows.shape[1]) - np.repeat(np.cumsum(requests) - requests, requests)
        rows[0] = np.minimum(rows[0] + nth * REFRESH_MS, self._end_ms)
        return rows[:, np.argsort(rows[0], kind="stable")]

"""When each device is seen.

Requests come in sessions, a few in a row from one place. Sessions are numbered in time order, and
a permutation deals them out to the devices, so any stretch of time can be made on its own.
"""

from collections.abc import Iterator

import numpy as np

from geosim.streams.analysis.traffic.chance import Ints
from geosim.streams.analysis.traffic.population import Population

HOUR_MS = 3_600_000
LOCAL_MS = -6 * HOUR_MS  # One clock for the whole country.
BUSY_BY_HOUR = (4, 3, 2, 2, 2, 3, 5, 7, 8, 8, 8, 9, 10, 9, 9, 9, 10, 11, 12, 13, 13, 12, 9, 6)

# Groups of devices: their share and the sessions of each. Those of the first send a single request.
SHARES = (0.3, 0.3, 0.12, 0.1, 0.08, 0.05, 0.03, 0.015, 0.004, 0.001)
SESSIONS = (1, 1, 2, 3, 5, 9, 18, 35, 70, 150)
REQUESTS_A_DEVICE = 7.6
MORE_A_SESSION = 1.2  # The mean of a geometric law.
REFRESH_MS = 30_000
SESSIONS_A_STEP = 16_384


class Schedule:
    """Devices numbered from `devices` up send the dirty requests, one each."""

    def __init__(self, population: Population, devices: int, start_ms: int, end_ms: int, dirty: float):
        self._population, self._devices, self._end_ms = population, devices, end_ms
        dirty_requests = round(devices * REQUESTS_A_DEVICE * dirty / (1 - dirty))
        edges = np.rint(np.cumsum((0, *SHARES)) * devices).astype(np.int64)
        self._first_rank = np.append(edges, devices + dirty_requests)
        self._sessions = np.array((*SESSIONS, 1))
        self._first_ticket = np.append(0, np.cumsum(np.diff(self._first_rank) * self._sessions))
        self._total = int(self._first_ticket[-1])

        self._times = np.linspace(start_ms, end_ms, 4096)
        busy = np.take(BUSY_BY_HOUR, _hour(self._times[1:].astype(np.int64)))
        self._sessions_by_then = np.append(0, np.cumsum(busy)) / busy.sum() * self._total

    def __iter__(self) -> Iterator[Ints]:
        """Arrays with a column a request, and the rows time, device, place and session."""
        for first in range(0, self._total, SESSIONS_A_STEP):
            yield self._requests(np.arange(first, min(first + SESSIONS_A_STEP, self._total)))

    def _requests(self, session: Ints) -> Ints:
        chance = self._population.chance
        ticket = chance.shuffled("sessions", session, self._total)
        group = np.searchsorted(self._first_ticket, ticket, side="right") - 1
        device = self._first_rank[group] + (ticket - self._first_ticket[group]) // self._sessions[group]
        clean = device < self._devices
        device[clean] = chance.shuffled("devices", device[clean], self._devices)

        moment = session + chance.uniform("moment", session)
        start = np.interp(moment, self._sessions_by_then, self._times).astype(np.int64)
        hour = _hour(start)
        place = self._population.place(device, session, (hour >= 8) & (hour < 18), self._sessions[group] > 1)

        more = np.log1p(-chance.uniform("length", session)) / np.log(MORE_A_SESSION / (1 + MORE_A_SESSION))
        length = np.where(clean & (group > 0), 1 + (group == 1) + more.astype(np.int64), 1)
        rows = np.repeat(np.stack([start, device, place, session]), length, axis=1)
        nth = np.arange(rows.shape[1]) - np.repeat(np.cumsum(length) - length, length)
        rows[0] = np.minimum(rows[0] + nth * REFRESH_MS, self._end_ms)
        return rows[:, np.argsort(rows[0], kind="stable")]


def _hour(ts: Ints) -> Ints:
    return (ts + LOCAL_MS) // HOUR_MS % 24

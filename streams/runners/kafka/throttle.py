"""Under a backlog, work that can wait takes only its share of the time. The shares add up to under a tenth."""

import asyncio
import time
from collections.abc import Callable

TICK_SECONDS = 0.05


class Throttle:
    def __init__(self, backlog: Callable[[], bool] | None = None, *, share: float, least_rest: float = 0) -> None:
        """With no backlog, work still rests `least_rest` times as long as it took, up to a second."""
        self._least_rest = least_rest
        self._backlog = backlog
        self._share = share
        self.took = 0.0
        self.ended = time.monotonic()

    def worked_since(self, started: float) -> None:
        self.ended = time.monotonic()
        self.took = self.ended - started

    @property
    def rested(self) -> bool:
        return time.monotonic() - self.ended >= self.took * (1 / self._share - 1)

    @property
    def may_work(self) -> bool:
        briefly = time.monotonic() - self.ended >= min(self.took * self._least_rest, 1)
        return self.rested or (briefly and not (self._backlog and self._backlog()))

    async def rest(self, unless: Callable[[], bool]) -> None:
        # Input takes several turns to come through, and each would otherwise wait out another round.
        await asyncio.sleep(min(TICK_SECONDS / 5 + self.took, 2 * TICK_SECONDS))
        while not (self.may_work or unless()):
            await asyncio.sleep(TICK_SECONDS / 5)

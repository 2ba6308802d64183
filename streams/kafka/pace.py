"""Under a backlog, work that can wait takes only its share of the time. The shares add up to under a tenth."""

import asyncio
import time
from collections.abc import Callable

TICK_SECONDS = 0.05


class Pace:
    def __init__(self, backlog: Callable[[], bool], share: float) -> None:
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
        return self.rested or not self._backlog()

    async def rest(self, unless: Callable[[], bool]) -> None:
        await asyncio.sleep(TICK_SECONDS / 5)
        while not (self.may_work or unless()):
            await asyncio.sleep(TICK_SECONDS)

"""The time by Kafka's clock.

The time decides which events are late or in the future, and which rows expire. Were it each machine's
own, one wrong clock would lose data for the whole cluster.
"""

import asyncio
import time

from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.logs import log

SYNC_SECONDS = 600
WARNED_SKEW_MS = 60_000


class BrokerClock:
    """It asks by writing an empty record to a topic whose timestamps the broker sets."""

    def __init__(self, writer: Writer, topic: str) -> None:
        self._writer, self._partition = writer, Partition(topic, 0)
        self._ahead_of_monotonic_ms = 0

    def now_ms(self) -> int:
        return _monotonic_ms() + self._ahead_of_monotonic_ms

    async def sync(self) -> None:
        written = await self._writer.write(self._partition, [(None, b"")])
        self._ahead_of_monotonic_ms = written.timestamp - _monotonic_ms()
        if abs(skew := now_ms() - written.timestamp) > WARNED_SKEW_MS:
            way = "ahead of" if skew > 0 else "behind"
            log.warning("This machine's clock is %d minutes %s Kafka's, which is used.", abs(skew) // 60_000, way)

    async def sync_regularly(self) -> None:
        while True:
            await asyncio.sleep(SYNC_SECONDS)
            await self.sync()


def _monotonic_ms() -> int:
    return time.monotonic_ns() // 1_000_000

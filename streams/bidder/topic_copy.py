"""A compacted topic in memory, kept current for as long as the bidder runs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Generic, TypeVar

from geosim.streams.runners.kafka.adapter.connection import Access, Connection
from geosim.streams.runners.kafka.adapter.reader import Reader, retry_forever
from geosim.streams.runners.kafka.output import read_into
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.logs import log

RELOAD_SECONDS = 1

R = TypeVar("R")
V = TypeVar("V")


class TopicCopy(Generic[R, V]):
    def __init__(
        self, access: Access, topic: str, record: type[R], update: Callable[[dict[bytes, V], str, R | None], None]
    ) -> None:
        """`update` applies a record's key and value to `by_device`."""
        self._access, self._topic, self._record, self._update = access, topic, record, update
        self._loads = 0
        self.ready: Future[None] = Future()
        """Done when the whole topic has been read for the first time."""
        self.by_device: dict[bytes, V] = {}
        """Values are replaced, never changed, so another thread may read them."""
        self.failure: BaseException | None = None
        """Why it is not to be trusted. An outage is no such reason, as memberships lapse by themselves."""

    async def follow(self) -> None:
        """Raises only before it is ready. After an error, such as lost records, it reads the topic afresh."""
        async with Connection(self._access) as connection:
            while True:
                loads = self._loads
                try:
                    await self._load_and_follow(connection)
                except GeosimError as error:
                    if not self._loads:
                        raise
                    if self._loads > loads:
                        log.warning("%s The matcher reads %s afresh.", error, self._topic)
                    else:  # That has failed too.
                        self.failure = error
                await asyncio.sleep(RELOAD_SECONDS)

    async def _load_and_follow(self, connection: Connection) -> None:
        topic = self._topic
        if not (found := await retry_forever(lambda: connection.describe([topic]))):
            raise GeosimError(f"The topic {topic} does not exist: start a worker first.")
        ends = await retry_forever(lambda: connection.ends([topic]))
        async with Reader(self._access, dict.fromkeys(ends, 0), {topic: found[topic].id}) as reader:
            by_device: dict[bytes, V] = {}  # The old ones answer until these are whole.
            while any(reader.positions[partition] < end for partition, end in ends.items()):
                read_into(partial(self._update, by_device), await reader.read(), self._record)
            self.by_device, self.failure = by_device, None
            self._loads += 1
            if self._loads == 1:
                self.ready.set_result(None)
            while True:
                read_into(partial(self._update, by_device), await reader.read(), self._record)

"""Reads whole fetches from given offsets. The caller owns the offsets; nothing here resets one silently."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Self, TypeVar

from geosim.streams.model.frames import NO_EPOCH
from geosim.streams.runners.kafka.adapter.connection import Access, Connection, Leader, Partition, Topic
from geosim.streams.runners.kafka.adapter.fetcher import Cursor, Fetched, Fetcher, LastRead, LostRecordsError, Outcome
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.runtime.logs import log
from geosim.streams.runtime.stalls import Stall

__all__ = ["Fetched", "LostRecordsError", "Reader", "retry_forever"]

RETRY_SECONDS = 0.25
REFRESH_SECONDS = 3
"""How often leaders are looked up while all seems well: a leader that is cut off answers that nothing is new."""

T = TypeVar("T")


async def retry_forever(attempt: Callable[[], Awaitable[T]]) -> T:
    """Tries until Kafka answers."""
    with Stall("kafka") as stall:
        while True:
            try:
                return await attempt()
            except UnavailableError as error:
                stall.begin(str(error))
            await asyncio.sleep(RETRY_SECONDS)


class Reader:
    """`positions` may be changed between reads. `ids` are those of the topics that the positions are in.

    A topic that is deleted and made again is an error, or with `renewable` is read from its start.
    A partition that has lost records that were read is a `LostRecordsError`, or with `rewind` is read from
    where its log differs. To notice a loss from before, give each position's `Fetched.epoch` in `epochs`.
    """

    def __init__(
        self,
        access: Access,
        positions: dict[Partition, int],
        ids: Mapping[str, str],
        *,
        epochs: Mapping[Partition, int] | None = None,
        wait_ms: int = 2000,
        renewable: bool = False,
        rewind: bool = False,
    ) -> None:
        self.positions = positions
        self._last = {partition: LastRead(positions[partition], epoch) for partition, epoch in (epochs or {}).items()}
        self._ends: dict[Partition, int] = {}
        self._ids = dict(ids)
        self._wait_ms, self._renewable, self._rewind = wait_ms, renewable, rewind
        self._connection = Connection(access)
        self._leaders: dict[Partition, Leader] = {}
        self._refresh_at = 0.0
        self._fetchers: dict[int, Fetcher] = {}
        self._fetches: dict[int, tuple[dict[Partition, Cursor], asyncio.Task[dict[Partition, Outcome]]]] = {}
        self._problems: dict[Partition, str] = {}
        self._stall = Stall("kafka")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stall.end()
        tasks = [task for _, task in self._fetches.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._connection.__aexit__()

    @property
    def behind(self) -> int:
        """How many offsets were left at the last fetches."""
        return sum(max(0, self._ends.get(partition, 0) - at) for partition, at in self.positions.items())

    async def read(self) -> list[Fetched]:
        """What the first broker to answer has. That is nothing while a topic is quiet, or Kafka is out."""
        if time.monotonic() >= self._refresh_at:
            await self._refresh()
        self._start_fetches()
        problem = next((self._problems[partition] for partition in self.positions if partition in self._problems), None)
        if problem:
            self._stall.begin(problem)
        else:
            self._stall.end()

        patience = max(0, self._refresh_at - time.monotonic())
        if not self._fetches:
            await asyncio.sleep(min(patience, RETRY_SECONDS))
            return []
        tasks = [task for _, task in self._fetches.values()]
        await asyncio.wait(tasks, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        for node, (cursors, task) in self._fetches.items():
            if task.done():
                del self._fetches[node]
                taken = (self._take(at, cursors[at], outcome) for at, outcome in task.result().items())
                return [fetched for fetched in taken if fetched]
        return []

    async def _refresh(self) -> None:
        try:
            topics = await self._connection.describe(self._ids)
        except UnavailableError as error:
            for partition in self.positions:
                self._set_aside(partition, str(error))
            self._refresh_at = time.monotonic() + RETRY_SECONDS
            return
        self._refresh_at = time.monotonic() + REFRESH_SECONDS
        self._leaders = {}
        for name, topic in topics.items():
            self._learn(name, topic)
        for partition in self.positions.keys() - self._leaders.keys():
            if partition.topic in topics:
                self._set_aside(partition, f"Kafka has no leader for {partition}.")
            else:
                self._set_aside(partition, f"The topic {partition.topic} is missing.")

    def _learn(self, name: str, topic: Topic) -> None:
        if topic.id != self._ids[name]:
            if not self._renewable:
                raise GeosimError(f"The topic {name} was deleted and made again, and what it held is lost.")
            self._ids[name] = topic.id
            for partition in [partition for partition in self.positions if partition.topic == name]:
                self.positions[partition], self._last[partition] = 0, LastRead()
        for number, leader in topic.leaders.items():
            partition = Partition(name, number)
            stale = NO_EPOCH < leader.epoch < self._last.get(partition, LastRead()).epoch
            if leader.node >= 0 and not stale:
                self._leaders[partition] = leader

    def _set_aside(self, partition: Partition, problem: str) -> None:
        """Until the leaders are looked up again, which will be soon."""
        self._leaders.pop(partition, None)
        self._problems[partition] = problem
        self._refresh_at = min(self._refresh_at, time.monotonic() + RETRY_SECONDS)

    def _cursor(self, partition: Partition) -> Cursor | None:
        if partition not in self.positions or partition not in self._leaders:
            return None
        position, last = self.positions[partition], self._last.get(partition, LastRead())
        if position < last.end:  # The caller has moved it back.
            last = LastRead()
        return Cursor(self._ids[partition.topic], self._leaders[partition], position, last)

    def _start_fetches(self) -> None:
        by_node: dict[int, dict[Partition, Cursor]] = {}
        for partition in self.positions:
            if (cursor := self._cursor(partition)) and cursor.leader.node not in self._fetches:
                by_node.setdefault(cursor.leader.node, {})[partition] = cursor
        for node, cursors in by_node.items():
            if node not in self._fetchers:
                self._fetchers[node] = Fetcher(self._connection, node, self._wait_ms, self._ends)
            self._fetches[node] = cursors, asyncio.create_task(self._fetchers[node].fetch(cursors))

    def _take(self, partition: Partition, cursor: Cursor, outcome: Outcome) -> Fetched | None:
        """Moves a position past its fetch, and gives the fetch unless it is empty."""
        if cursor != self._cursor(partition):  # The position, the leader or the topic changed meanwhile.
            return None
        if isinstance(outcome, UnavailableError):
            self._set_aside(partition, str(outcome))
            return None
        self._problems.pop(partition, None)
        if outcome.lost:
            loss = LostRecordsError(partition, cursor.last.end)
            if not self._rewind:
                raise loss
            log.warning("%s Reading goes on from offset %d.", loss, outcome.end)
        elif outcome.end == cursor.position:
            self._last[partition] = cursor.last._replace(checked_at=cursor.leader.epoch)
            return None
        self.positions[partition] = outcome.end
        self._last[partition] = LastRead(outcome.end, outcome.epoch, cursor.leader.epoch)
        return outcome

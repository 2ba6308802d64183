"""Reads whole fetches from given offsets. The caller owns the offsets; nothing here resets one silently."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Self, TypeVar

from aiokafka import errors

from geosim.streams.runners.kafka.adapter.connection import READ_COMMITTED, Access, Connection, Partition, Topic, check
from geosim.streams.runners.kafka.adapter.records import Batches
from geosim.streams.runners.kafka.adapter.wire import FetchRequest, unpack
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.runtime.logs import log

PARTITION_BYTES = 7 << 20
FETCH_BYTES = 28 << 20
"""Large fetches clear a backlog sooner, and this much still comes from the heap (see `streams.runtime.tuning`)."""
RETRY_SECONDS = 0.25

T = TypeVar("T")


@dataclass(frozen=True)
class Fetched:
    """All the committed records of a partition from `start` up to `end`.

    It starts after the previous one's end only where Kafka had dropped the records between.
    """

    partition: Partition
    topic_id: str
    start: int
    end: int
    records: Batches = field(default_factory=Batches)
    written: int = 0
    """The last record's timestamp."""


async def retry_forever(attempt: Callable[[], Awaitable[T]]) -> T:
    """Tries until Kafka answers, and logs the first failure."""
    logged = False
    while True:
        try:
            return await attempt()
        except UnavailableError as error:
            if not logged:
                log.warning("%s Trying again.", error)
            logged = True
        await asyncio.sleep(RETRY_SECONDS)


class Reader:
    """`positions` may be changed between reads. `ids` are those of the topics that the positions are in.

    A topic that is deleted and made again is an error, or with `renewable` is read from its start.
    """

    def __init__(
        self,
        access: Access,
        positions: dict[Partition, int],
        ids: Mapping[str, str],
        *,
        wait_ms: int = 2000,
        renewable: bool = False,
    ) -> None:
        self.positions = positions
        self._ends: dict[Partition, int] = {}
        self._ids = dict(ids)
        self._wait_ms = wait_ms
        self._renewable = renewable
        self._connection = Connection(access)
        self._topics: dict[str, Topic] = {}
        self._fetches: dict[int, asyncio.Task[list[Fetched]]] = {}
        self._turn = 0

    async def __aenter__(self) -> Self:
        await retry_forever(self._connection.__aenter__)
        return self

    async def __aexit__(self, *_: object) -> None:
        for fetch in self._fetches.values():
            fetch.cancel()
        await asyncio.gather(*self._fetches.values(), return_exceptions=True)
        await self._connection.__aexit__()

    @property
    def behind(self) -> int:
        """How many offsets were left at the last fetches."""
        return sum(max(0, self._ends.get(partition, 0) - at) for partition, at in self.positions.items())

    async def read(self) -> list[Fetched]:
        """What the first broker to answer has, which may be nothing. An outage is waited out."""
        return await retry_forever(self._read)

    async def _read(self) -> list[Fetched]:
        by_leader = self._by_leader()
        if sum(map(len, by_leader.values())) < len(self.positions):
            self._learn(await self._connection.describe(self._ids))
            by_leader = self._by_leader()
        for node, asked in by_leader.items():
            if node not in self._fetches:
                self._fetches[node] = asyncio.create_task(self._fetch(node, asked, dict(self._ids)))
        if not self._fetches:
            await asyncio.sleep(RETRY_SECONDS)
            return []
        await asyncio.wait(self._fetches.values(), return_when=asyncio.FIRST_COMPLETED)
        node = next(node for node, fetch in self._fetches.items() if fetch.done())
        try:
            fetched = self._fetches.pop(node).result()
        except UnavailableError:
            self._topics = {}
            raise
        # A position that moved while its fetch was under way makes that fetch void.
        fetched = [
            one
            for one in fetched
            if one.topic_id == self._ids[one.partition.topic] and self._follows(one, self.positions.get(one.partition))
        ]
        self.positions.update({one.partition: one.end for one in fetched})
        return fetched

    @staticmethod
    def _follows(fetched: Fetched, position: int | None) -> bool:
        jump = fetched.start == fetched.end
        return position is not None and (position < fetched.start if jump else position == fetched.start)

    def _by_leader(self) -> dict[int, dict[Partition, int]]:
        by_leader: dict[int, dict[Partition, int]] = {}
        for partition, position in self.positions.items():
            topic = self._topics.get(partition.topic)
            if topic and (leader := topic.leaders.get(partition.number, -1)) >= 0:
                by_leader.setdefault(leader, {})[partition] = position
        return by_leader

    def _learn(self, topics: dict[str, Topic]) -> None:
        self._topics = topics
        for name, topic in topics.items():
            if topic.id != self._ids[name]:
                if not self._renewable:
                    raise GeosimError(f"The topic {name} was deleted and made again, and what it held is lost.")
                self._ids[name] = topic.id
                self.positions.update({partition: 0 for partition in self.positions if partition.topic == name})

    async def _fetch(self, node: int, asked: dict[Partition, int], ids: dict[str, str]) -> list[Fetched]:
        partitions = list(asked)
        # The broker fills a fetch in the order asked, so the partitions take turns at the front.
        self._turn += FETCH_BYTES // PARTITION_BYTES + 1
        first = self._turn % len(partitions)
        wanted = [(p.topic, [(p.number, asked[p], PARTITION_BYTES)]) for p in partitions[first:] + partitions[:first]]
        response = await self._connection.ask(node, FetchRequest(self._wait_ms, 1, FETCH_BYTES, READ_COMMITTED, wanted))
        # A fetch names its topics. Only if their ids still stand after it are these the records we meant.
        self._learn(await self._connection.describe(self._ids, node))

        fetched = []
        for name, answers in response.topics:
            if name not in self._topics or self._topics[name].id != ids[name]:
                continue
            for number, code, _, stable, _, aborted, *_, data in answers:
                partition = Partition(name, number)
                if code == errors.OffsetOutOfRangeError.errno:
                    start = await self._earliest_after(partition, asked[partition])
                    fetched.append(Fetched(partition, ids[name], start, start))
                    continue
                check(code, name)
                records, end, written = unpack(data, asked[partition], aborted)
                self._ends[partition] = stable
                if end > asked[partition]:
                    fetched.append(Fetched(partition, ids[name], asked[partition], end, records, written))
        return fetched

    async def _earliest_after(self, partition: Partition, position: int) -> int:
        topic = self._topics[partition.topic]
        earliest = (await self._connection.offsets({partition.topic: topic}, earliest=True))[partition]
        if earliest <= position:
            raise GeosimError(
                f"Partition {partition.number} of {partition.topic} ends before offset {position}, which had been "
                "read: Kafka has lost records that it acknowledged."
            )
        return earliest

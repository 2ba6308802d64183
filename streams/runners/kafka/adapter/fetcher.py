"""One broker's fetches. Leader epochs (KIP-320) tell a stale broker from a log that has really lost records."""

import asyncio
import random
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aiokafka import errors

from geosim.streams.model.frames import NO_EPOCH
from geosim.streams.runners.kafka.adapter.connection import Connection, Leader, Partition, Topic, check
from geosim.streams.runners.kafka.adapter.messages import EpochEndRequest, FetchRequest
from geosim.streams.runners.kafka.adapter.records import Batches
from geosim.streams.runners.kafka.adapter.wire import unpack
from geosim.streams.runtime.errors import GeosimError, UnavailableError

MOST_BYTES = 28 << 20
"""Large fetches clear a backlog sooner, and this much still comes from the heap (see `streams.runtime.tuning`)."""
LEAST_BYTES = 2 << 20
FETCH_SECONDS = 4
"""A fetch is sized to take no longer at the last one's rate, so that it does not time out on a slow link."""


class LostRecordsError(GeosimError):
    def __init__(self, partition: Partition, position: int) -> None:
        super().__init__(
            f"Kafka has lost records that it acknowledged: {partition} no longer holds all that was read up to "
            f"offset {position}."
        )


@dataclass(frozen=True)
class Fetched:
    """All the committed records of a partition from `start` up to `end`.

    It starts after the previous one's end only where Kafka had dropped the records between, and before it only
    where Kafka has lost them.
    """

    partition: Partition
    topic_id: str
    start: int
    end: int
    records: Batches = field(default_factory=Batches)
    written: int = 0
    """The last record's timestamp."""
    epoch: int = NO_EPOCH
    """The leader epoch of all its records. After a loss, the least that a record from here on can have."""
    lost: int = 0
    """How many offsets from `start` on had been read, and are lost."""


class LastRead(NamedTuple):
    """The records before `end` were read, and the last of them had the leader epoch `epoch`."""

    end: int = 0
    epoch: int = NO_EPOCH
    checked_at: int = NO_EPOCH
    """The leader of this epoch has been found to hold them."""


class Cursor(NamedTuple):
    topic_id: str
    leader: Leader
    position: int
    last: LastRead


Outcome = Fetched | UnavailableError


class Fetcher:
    def __init__(self, connection: Connection, node: int, wait_ms: int, ends: dict[Partition, int]) -> None:
        """It notes in `ends` where each partition ended."""
        self._connection, self._node, self._wait_ms, self._ends = connection, node, wait_ms, ends
        self._max_bytes = LEAST_BYTES

    async def fetch(self, cursors: Mapping[Partition, Cursor]) -> dict[Partition, Outcome]:
        """One partition's trouble does not hold up the others."""
        unchecked = [partition for partition, cursor in cursors.items() if _is_unchecked(cursor)]
        try:
            checks = await asyncio.gather(*(self._check_log(partition, cursors[partition]) for partition in unchecked))
            outcomes = {partition: outcome for partition, outcome in zip(unchecked, checks, strict=True) if outcome}
            sound = {partition: cursor for partition, cursor in cursors.items() if partition not in outcomes}
            answers = await self._ask(sound) if sound else {}
            # A fetch names its topics. Only if their ids still stand after it are these the records we meant.
            topics = await self._connection.describe({partition.topic for partition in cursors}, self._node)
        except UnavailableError as error:
            self._max_bytes = LEAST_BYTES
            return dict.fromkeys(cursors, error)
        for partition, cursor in cursors.items():
            try:
                _require_same(topics, partition.topic, cursor.topic_id)
                if partition not in outcomes:
                    outcomes[partition] = await self._unpack(partition, cursor, answers[partition])
            except UnavailableError as error:
                outcomes[partition] = error
        return outcomes

    async def _check_log(self, partition: Partition, cursor: Cursor) -> Outcome | None:
        """Asks a new leader whether it has all that was read. If not, the outcome says where its log differs."""
        last = cursor.last
        request = EpochEndRequest(*partition, leader_epoch=cursor.leader.epoch, epoch=last.epoch)
        [(_, [(code, _, _, end)])] = (await self._connection.ask(self._node, request)).topics
        try:
            check(code, partition.topic)
        except UnavailableError as error:
            return error
        if 0 <= end < last.end:
            return Fetched(partition, cursor.topic_id, end, end, epoch=last.epoch + 1, lost=last.end - end)
        return None

    async def _ask(self, cursors: Mapping[Partition, Cursor]) -> dict[Partition, Any]:
        wanted = [(*at, cursor.leader.epoch, cursor.position) for at, cursor in cursors.items()]
        random.shuffle(wanted)  # The broker fills a fetch in the order asked.
        request, began = FetchRequest(wanted, wait_ms=self._wait_ms, max_bytes=self._max_bytes), time.monotonic()
        response = await self._connection.ask(self._node, request)
        answers = {Partition(name, answer[0]): answer for name, some in response.topics for answer in some}
        if len(answers) < len(wanted):  # As when a quota is exceeded.
            await asyncio.sleep(response.throttle_ms / 1000)
            raise UnavailableError(f"Kafka broker {self._node} holds back fetches: see this user's quota.")
        rate = sum(len(answer[-1]) for answer in answers.values()) / (time.monotonic() - began)
        self._max_bytes = max(LEAST_BYTES, min(int(rate * FETCH_SECONDS), 4 * self._max_bytes, MOST_BYTES))
        return answers

    async def _unpack(self, partition: Partition, cursor: Cursor, answer: Any) -> Fetched:
        _, code, _, stable, _, aborted, _, data = answer
        if code == errors.OffsetOutOfRangeError.errno:
            start = await self._earliest_after(partition, cursor)
            return Fetched(partition, cursor.topic_id, start, start)
        check(code, partition.topic)
        records, end, written, epoch = unpack(data, cursor.position, aborted)
        self._ends[partition] = stable
        return Fetched(partition, cursor.topic_id, cursor.position, end, records, written, epoch)

    async def _earliest_after(self, partition: Partition, cursor: Cursor) -> int:
        """Where a log begins, if the position lies before that. Otherwise the log ends too soon."""
        connection, (name, number) = self._connection, partition
        only = {name: Topic(cursor.topic_id, {number: cursor.leader})}
        earliest = (await connection.offsets(only, earliest=True))[partition]
        if earliest > cursor.position:
            return earliest
        # A broker that is cut off ends too soon as well, so another must confirm that this one leads.
        witness = random.choice([node for node in connection.brokers if node != self._node] or [self._node])
        topics = await connection.describe([name], witness)
        _require_same(topics, name, cursor.topic_id)
        if topics[name].leaders.get(number) != cursor.leader:
            raise UnavailableError(f"Kafka's brokers disagree on the leader of {partition}.")
        raise LostRecordsError(partition, cursor.position)


def _is_unchecked(cursor: Cursor) -> bool:
    last, leader = cursor.last, cursor.leader
    return NO_EPOCH < last.epoch < leader.epoch and last.checked_at != leader.epoch


def _require_same(topics: Mapping[str, Topic], name: str, topic_id: str) -> None:
    if name not in topics or topics[name].id != topic_id:
        raise UnavailableError(f"The topic {name} is missing.")

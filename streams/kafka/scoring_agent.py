"""The scoring agent: publishes the lists of the seeds in this worker's partitions.

It follows its own output partitions and takes what it finds there as last sent. So a new owner sends
only what has changed, and a stale owner's late write is overwritten.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

import msgspec
import numpy as np

from streams.answers import Update
from streams.errors import UnavailableError
from streams.frames import shard_of
from streams.graph import Host
from streams.kafka.adapter.connection import Partition
from streams.kafka.adapter.reader import Reader, patiently
from streams.kafka.aggregation_agent import REST, TICK_SECONDS
from streams.kafka.cluster import Cluster
from streams.scorer import Basis, Change, Scorer
from streams.wall.keys import key_text

POLL_SECONDS = 0.25
"""How soon it notices what happens only on other workers, such as their recounts."""

_decode_update = msgspec.json.Decoder(Update).decode


class Settled(msgspec.Struct):
    """Every list has been scored on this state of things, and its update acknowledged."""

    basis: Basis | None
    control: int
    outputs: dict[int, int]


class ScoringAgent:
    def __init__(
        self,
        cluster: Cluster,
        partitions: Sequence[int],
        hosts: Callable[[], Sequence[Host]],
        backlog: Callable[[], bool],
        news: asyncio.Event,
    ) -> None:
        self._cluster = cluster
        self._hosts = hosts
        self._backlog = backlog
        self._news = news
        self._scorer = Scorer(cluster.control, partitions, cluster.settings.partitions, cluster.clock)
        self._positions = {Partition(cluster.topics.neighbours, number): 0 for number in partitions}
        self._scored = asyncio.Event()
        self._took = 0.0
        self.settled: Settled | None = None

    async def feed(self, hand: Callable[[None], Awaitable[object]]) -> None:
        """Follows the output, and hands the agent a turn whenever there may be something to score."""
        if not self._positions:
            return
        cluster, output = self._cluster, self._cluster.topics.neighbours
        ends = await patiently(lambda: cluster.connection.ends([output]))
        async with Reader(
            cluster.connection.access, self._positions, {output: cluster.ids[output]}, wait_ms=0
        ) as reader:
            followed_at = 0.0
            while True:
                if time.monotonic() - followed_at > 2 * POLL_SECONDS or reader.behind:
                    await self._follow(reader)
                    followed_at = time.monotonic()
                if all(position >= ends[partition] for partition, position in self._positions.items()):
                    self._news.clear()
                    self._scored.clear()
                    await hand(None)
                    await self._scored.wait()
                    await self._rest()
                else:
                    followed_at = 0.0

    async def handle(self, _: None) -> None:
        cluster, started = self._cluster, time.monotonic()
        control = cluster.log.position
        try:
            changes = await self._scorer.round(self._hosts(), cluster.settings.span(cluster.clock()))
        except UnavailableError:
            self.settled = None  # Updates wait: a list is never made from part of the network.
        else:
            await self._publish(changes)
            outputs = {partition.number: position for partition, position in self._positions.items()}
            self.settled = None if self._scorer.waiting else Settled(self._scorer.basis, control, outputs)
            if self._scorer.waiting:
                self._news.set()
        self._took = time.monotonic() - started
        self._scored.set()

    async def _rest(self) -> None:
        until = time.monotonic() + REST * self._took
        await asyncio.sleep(TICK_SECONDS / 5)
        while self._backlog() and time.monotonic() < until:
            await asyncio.sleep(TICK_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self._news.wait()

    async def _follow(self, reader: Reader) -> None:
        for fetched in await reader.read():
            for record in fetched.records:
                with suppress(ValueError, AttributeError, msgspec.DecodeError):  # Not a record of ours.
                    campaign, _, seed = record.key.decode().rpartition("/")
                    self._scorer.observe(campaign, int(seed, 16), record.value and _decode_update(record.value))

    async def _publish(self, changes: list[Change]) -> None:
        cluster = self._cluster
        numbers = shard_of(np.array([change.seed for change in changes], np.uint64), cluster.settings.partitions)
        messages: dict[Partition, list[tuple[bytes, bytes | None]]] = {}
        for number, (campaign, seed, update) in zip(numbers.tolist(), changes, strict=True):
            message = f"{campaign}/{key_text(seed)}".encode(), msgspec.json.encode(update) if update else None
            messages.setdefault(Partition(cluster.topics.neighbours, number), []).append(message)
        written = await asyncio.gather(*(cluster.writer.write(*item) for item in messages.items()))
        for (partition, some), (start, end) in zip(messages.items(), written, strict=True):
            if (start, end - start) == (self._positions[partition], len(some)):
                self._positions[partition] = end  # Nobody else wrote, so there is nothing to read back.

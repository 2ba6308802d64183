"""The agent that keeps one derived output's topic current, for this worker's partitions."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

import msgspec

from geosim.streams.outputs.neighbours import NeighbourLists
from geosim.streams.outputs.output import GraphVersion, Output
from geosim.streams.runners.kafka.adapter.agent import Submit
from geosim.streams.runners.kafka.adapter.reader import Reader, retry_forever
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.output import OwnOutput, read_into
from geosim.streams.runners.kafka.throttle import TICK_SECONDS, Throttle
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.runtime.stalls import Stall
from geosim.streams.runtime.tasks import together
from geosim.streams.store.graph import Host

THOROUGH_SECONDS = 0.6
"""Steps are quick for so long after one that was not."""
POLL_SECONDS = 0.25
"""How soon it notices what happens only on other workers, such as their recounts."""
FOLLOWER_REST = 10
"""An output that follows another rests this many times as long as it worked, so that it takes changes in bulk."""


class Progress(msgspec.Struct):
    """An output has no work left on this state of things, and all its records are acknowledged."""

    graph: GraphVersion | None
    control: int
    follows: str | None
    inputs: dict[int, int]
    """Offsets in the topic of the output that it follows."""
    outputs: dict[int, int]


class WorkerState(Protocol):
    def hosts(self) -> Sequence[Host]: ...

    def has_backlog(self) -> bool: ...

    def is_input_paused(self) -> bool: ...


class OutputAgent:
    def __init__(
        self, cluster: Cluster, kind: Callable[..., Output[Any]], owned: list[int], worker: WorkerState
    ) -> None:
        self._cluster, self._worker = cluster, worker
        self.output = output = kind(cluster.control, owned, cluster.settings.partitions, cluster.clock)
        self._own = OwnOutput(cluster, cluster.topics.of_output(output.name), owned, output.record, output.observe)
        least_rest = FOLLOWER_REST if output.follows else 0
        self._throttle = Throttle(worker.has_backlog, share=output.time_share, least_rest=least_rest)
        self._news = asyncio.Event()
        self._stall = Stall("scoring")
        self._thorough_at = 0.0
        self._inputs: dict[int, int] = {}
        self.has_read_own_topic = False
        self.progress: Progress | None = None

    def rows_arrived(self) -> None:
        if not self.output.follows:
            self._news.set()

    async def feed(self, submit: Submit[None]) -> None:
        """Submits a step whenever there may be work."""
        if self._own.positions:
            with self._stall:
                await self._feed(submit)

    async def _feed(self, submit: Submit[None]) -> None:
        async with self._own.opened(), together() as tasks:
            self.has_read_own_topic = True
            if self.output.follows:
                # With only some of its input read, it would delete records and then publish them again.
                caught_up = asyncio.Event()
                tasks.start(self._follow(self.output.follows, caught_up))
                await caught_up.wait()
            while True:
                await self._own.follow()
                self._news.clear()
                handled = await submit(None)
                await handled.wait()
                await self._throttle.rest(unless=self._need_not_rest)
                await self._wait_for_news()

    async def handle(self, _: None) -> None:
        cluster, output, started = self._cluster, self.output, time.monotonic()
        control, inputs = cluster.log.position, dict(self._inputs)
        quick = started - self._thorough_at < THOROUGH_SECONDS
        try:
            changes = await output.step(self._worker.hosts(), cluster.settings.span(cluster.clock()), quick=quick)
        except UnavailableError as error:
            self.progress = None  # Records wait: none is ever made from part of the network.
            self._stall.begin(f"No updates are published. {error}")
        else:
            self._stall.end()
            await self._own.publish(changes)
            if isinstance(output, NeighbourLists):
                cluster.meter.add("scoring", len(changes))
            if output.has_work:
                self.progress = None
                self._news.set()
            else:
                follows = output.follows.name if output.follows else None
                self.progress = Progress(output.graph_version, control, follows, inputs, self._own.positions)
        self._throttle.worked_since(started)
        if not quick:
            self._thorough_at = self._throttle.ended

    async def _follow(self, source: type[Output[Any]], caught_up: asyncio.Event) -> None:
        cluster, topic = self._cluster, self._cluster.topics.of_output(source.name)
        ends = await retry_forever(lambda: cluster.connection.ends([topic]))
        self._inputs = {partition.number: 0 for partition in ends}
        async with Reader(cluster.connection.access, dict.fromkeys(ends, 0), {topic: cluster.ids[topic]}) as reader:
            while True:
                if all(self._inputs[partition.number] >= end for partition, end in ends.items()):
                    caught_up.set()
                if batch := await reader.read():
                    read_into(self.output.take, batch, source.record, self.output.wants)
                    self._inputs.update({fetched.partition.number: fetched.end for fetched in batch})
                    self._news.set()

    def _need_not_rest(self) -> bool:
        return self.output.has_urgent_work or (self.output.follows is not None and self._worker.is_input_paused())

    async def _wait_for_news(self) -> None:
        """If news came during the rest, more is near: a step just after it saves it a whole step's wait."""
        patience = TICK_SECONDS if self._news.is_set() else POLL_SECONDS
        self._news.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                await self._news.wait()

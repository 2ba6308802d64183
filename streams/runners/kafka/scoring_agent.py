"""The scoring agent: publishes the lists of the seeds in this worker's partitions."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
import numpy as np

from geosim.streams.model.answers import Update
from geosim.streams.model.frames import shard_of
from geosim.streams.model.keys import key_text
from geosim.streams.outputs.neighbours import Basis, Scorer
from geosim.streams.runners.kafka.adapter.agent import Submit
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.output import OwnOutput
from geosim.streams.runners.kafka.throttle import TICK_SECONDS, Throttle
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.store.graph import Host

THOROUGH_SECONDS = 0.6
POLL_SECONDS = 0.25
"""How soon it notices what happens only on other workers, such as their recounts."""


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
        self._cluster, self._hosts, self._news = cluster, hosts, news
        self._throttle = Throttle(backlog, share=0.04)
        self._scorer = Scorer(cluster.control, partitions, cluster.settings.partitions, cluster.clock)
        self._output = OwnOutput(cluster, cluster.topics.neighbours, partitions, Update, self._scorer.observe)
        self._thorough_at = 0.0
        self.settled: Settled | None = None

    async def feed(self, submit: Submit[None]) -> None:
        """Hands the agent a turn whenever there may be something to score."""
        if not self._output.positions:
            return
        async with self._output.opened():
            while True:
                await self._output.follow()
                self._news.clear()
                await (await submit(None)).wait()
                # Somebody is waiting for a new seed's first list, so that does not give way to a backlog.
                await self._throttle.rest(unless=lambda: self._scorer.has_newcomers)
                # Starting just after rows arrive, not just before, saves them a whole round's wait.
                patience = TICK_SECONDS if self._news.is_set() else POLL_SECONDS
                self._news.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(patience):
                        await self._news.wait()

    async def handle(self, _: None) -> None:
        cluster, started = self._cluster, time.monotonic()
        control, quick = cluster.log.position, started - self._thorough_at < THOROUGH_SECONDS
        try:
            changes = await self._scorer.round(self._hosts(), cluster.settings.span(cluster.clock()), quick=quick)
        except UnavailableError:
            self.settled = None  # Updates wait: a list is never made from part of the network.
        else:
            numbers = shard_of(np.array([change.seed for change in changes], np.uint64), cluster.settings.partitions)
            await self._output.publish(
                (number, campaign, key_text(seed), update)
                for number, (campaign, seed, update) in zip(numbers.tolist(), changes, strict=True)
            )
            cluster.meter.add("scoring", len(changes))
            self.settled = (
                None if self._scorer.waiting else Settled(self._scorer.basis, control, self._output.positions)
            )
            if self._scorer.waiting:
                self._news.set()
        self._throttle.worked_since(started)
        if not quick:
            self._thorough_at = self._throttle.ended

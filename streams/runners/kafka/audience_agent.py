"""The audience agent: follows the neighbours topic, and publishes the members of the campaigns that it owns."""

import time
from collections.abc import Callable, Sequence

import msgspec

from geosim.streams.model.answers import Update
from geosim.streams.outputs.audiences import Audiences, Membership, partition_of
from geosim.streams.outputs.lists import PackedList
from geosim.streams.runners.kafka.adapter.agent import Submit
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.adapter.reader import Fetched, Reader, retry_forever
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.output import OwnOutput, entries
from geosim.streams.runners.kafka.throttle import Throttle


class Published(msgspec.Struct):
    """The audiences are those of the control log and the neighbours topic up to here."""

    control: int
    inputs: dict[int, int]
    outputs: dict[int, int]


class AudienceAgent:
    def __init__(
        self, cluster: Cluster, partitions: Sequence[int], backlog: Callable[[], bool], paused: Callable[[], bool]
    ) -> None:
        """Once input has `paused`, there is nothing to give way to."""
        self._cluster, self._paused = cluster, paused
        self._throttle = Throttle(backlog, share=0.02, least_rest=10)
        self._audiences = Audiences(cluster.control, partitions, cluster.settings.partitions, cluster.clock)
        self._output = OwnOutput(cluster, cluster.topics.audience, partitions, Membership, self._audiences.observe)
        self._taken = dict.fromkeys(range(cluster.settings.partitions), 0)
        self._ends: dict[Partition, int] = {}
        self.published: Published | None = None

    async def feed(self, submit: Submit[list[Fetched]]) -> None:
        if not self._output.positions:
            return
        cluster, topic = self._cluster, self._cluster.topics.neighbours
        self._ends = await retry_forever(lambda: cluster.connection.ends([topic]))
        reader = Reader(
            cluster.connection.access, dict.fromkeys(self._ends, 0), {topic: cluster.ids[topic]}, wait_ms=300
        )
        async with self._output.opened(), reader:
            while True:
                await submit(await reader.read())

    async def handle(self, batch: list[Fetched]) -> None:
        for campaign, seed, update in entries(batch, Update, self._audiences.owns):
            self._audiences.take(campaign, seed, None if update is None else PackedList.of(update))
        self._taken.update({fetched.partition.number: fetched.end for fetched in batch})
        # With only some of the lists read, members would be dropped and added again.
        whole = all(self._taken[partition.number] >= end for partition, end in self._ends.items())
        if whole and (self._throttle.may_work or self._paused()):
            await self._output.follow()
            started, control, partitions = time.monotonic(), self._cluster.log.position, len(self._taken)
            await self._output.publish(
                (partition_of(change[0], partitions), *change) for change in self._audiences.round()
            )
            self.published = Published(control, dict(self._taken), self._output.positions)
            self._throttle.worked_since(started)

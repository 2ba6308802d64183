"""One assignment of partitions: the agents' state from one rebalance to the next."""

import asyncio
from collections.abc import Callable

from geosim.scoring.visits import Visits
from geosim.streams.runners.kafka.adapter.app import App, Assignment
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.aggregation_agent import AggregationAgent
from geosim.streams.runners.kafka.audience_agent import AudienceAgent
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.lag import Report
from geosim.streams.runners.kafka.peers import Member
from geosim.streams.runners.kafka.scoring_agent import ScoringAgent
from geosim.streams.runners.kafka.wall_agent import WallAgent
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.store.disk.folder import Folder
from geosim.streams.store.graph import Read, ShardSummary
from geosim.streams.store.shards import Shards
from geosim.streams.wall.wall import Wall


class AssignmentState:
    """A `Member`: it answers for this worker's shards."""

    def __init__(
        self,
        cluster: Cluster,
        app: App,
        folder: Folder,
        shards: Shards,
        wall: Wall,
        assignment: Assignment,
        peer: Callable[[str], Member],
    ) -> None:
        self._cluster = cluster
        self._shards = shards
        self.assignment = assignment
        rows, news = cluster.topics.rows, asyncio.Event()
        self.owned = sorted(partition.number for partition in assignment.partitions if partition.topic == rows)
        self.wall = WallAgent(cluster, app, wall, (p for p in assignment.partitions if p.topic != rows))
        self.aggregation = AggregationAgent(cluster, folder, shards, self.owned, news)
        self.scoring = ScoringAgent(cluster, self.owned, self.hosts, self._backlog, news)
        self.audience = AudienceAgent(cluster, self.owned, self._backlog, self._paused)

        self.members: dict[Member, list[int]] = {self: self.owned}
        """Every worker, with its shards."""
        for url, partitions in assignment.workers.items():
            if url != str(app.conf.canonical_url):
                self.members[peer(url)] = [partition.number for partition in partitions if partition.topic == rows]
        self._hosts = {number: member for member, numbers in self.members.items() for number in numbers}

    def hosts(self) -> list[Member]:
        """The worker that has each shard."""
        if len(self._hosts) < self._cluster.settings.partitions:
            raise UnavailableError(
                "Some partitions have no reachable worker: two may share one address, so give each its own "
                "--web-port or --advertise."
            )
        return [self._hosts[number] for number in range(len(self._hosts))]

    async def read(self, read: Read) -> dict[int, Visits]:
        return await self._shards.read(read)

    async def summaries(self, cursors: dict[int, int]) -> dict[int, ShardSummary]:
        return await self._shards.summaries(cursors)

    async def report(self, partitions: list[int]) -> Report:
        return Report(
            shards={number: self._shards.report(number) for number in partitions},
            settled=self.scoring.settled,
            published=self.audience.published,
            control=self._cluster.log.position,
            seeds=self.wall.done.get(Partition(self._cluster.topics.seeds, 0)),
            notices=list(self.wall.paused.values()),
        )

    def _backlog(self) -> bool:
        return self.wall.backlog or self.aggregation.backlog

    def _paused(self) -> bool:
        return self.aggregation.paused and not self._backlog()

"""What one worker runs under its assignment.

Nothing stops for a rebalance: shards drop repeated rows and outputs correct themselves, so two workers may
briefly do the same work. An agent starts anew only when its own partitions change.
"""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from geosim.scoring.households.ids import Households
from geosim.scoring.visits import Visits
from geosim.streams.outputs.households.output import HouseholdOutput
from geosim.streams.outputs.output import Output
from geosim.streams.outputs.registry import OUTPUTS
from geosim.streams.runners.kafka import households
from geosim.streams.runners.kafka.adapter.app import App
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.aggregation_agent import AggregationAgent
from geosim.streams.runners.kafka.assignment.info import AssignmentInfo
from geosim.streams.runners.kafka.assignment.membership import Membership
from geosim.streams.runners.kafka.assignment.router import Router
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.copies import Copies
from geosim.streams.runners.kafka.lag import Report
from geosim.streams.runners.kafka.output_agent import OutputAgent
from geosim.streams.runners.kafka.peers import Peer
from geosim.streams.runners.kafka.snapshots.taker import SnapshotTaker
from geosim.streams.runners.kafka.wall_agent import WallAgent
from geosim.streams.runtime.logs import log
from geosim.streams.runtime.tasks import Tasks, together
from geosim.streams.store.graph import Host, Read, ShardedGraph, ShardSummary
from geosim.streams.store.households import HouseholdRead
from geosim.streams.wall.wall import Wall


class _Stage:
    """The tasks that work on one set of partitions."""

    def __init__(self) -> None:
        self.partitions: object = None
        self._running: list[asyncio.Task[None]] = []

    def start(self, tasks: Tasks, partitions: object, *work: Coroutine[Any, Any, None]) -> None:
        self.partitions, self._running = partitions, list(map(tasks.start, work))

    async def stop(self) -> None:
        for task in self._running:
            task.cancel()
        if self._running:
            await asyncio.wait(self._running)


class AssignmentState:
    """A `Member`: it answers for this worker's shards."""

    def __init__(
        self,
        cluster: Cluster,
        app: App,
        copies: Copies,
        wall: Wall,
        membership: Membership,
        peer: Callable[[str], Peer],
    ) -> None:
        self._cluster, self._app, self._copies, self._wall = cluster, app, copies, wall
        self._membership, self._new_peer = membership, peer
        self._kinds: dict[str, Callable[..., Output[Any]]] = {kind.name: kind for kind in OUTPUTS}
        if cluster.settings.households:
            cipher, announce = cluster.secret.households.keys_of_blocks, partial(households.announce, cluster)
            kind = partial(HouseholdOutput, cipher=cipher, read_all=self.households, announce=announce)
            self._kinds[HouseholdOutput.name] = kind
        self._agents = {name: app.add_agent(name) for name in ("wall", "aggregation", *self._kinds)}
        self._input, self._state, self._output = _Stage(), _Stage(), _Stage()
        self.outputs: dict[str, OutputAgent] = {}
        self._router = Router(copies, cluster.settings.partitions)
        self._snapshots = SnapshotTaker(cluster, copies)
        self._logged = ""
        self.peers: dict[str, Peer] = {}
        self.has_assignment = False

    def hosts(self) -> list[Host]:
        return [self._router] * self._cluster.settings.partitions

    async def graph(self) -> ShardedGraph:
        return await ShardedGraph.open(self.hosts(), self._cluster.settings.span(self._cluster.clock()))

    async def follow_assignments(self) -> None:
        async with together() as tasks:
            while True:
                assignment = await self._app.next_assignment()
                info = self._membership.accept(assignment.tasks)
                await self._route(info)
                await self._run(tasks, assignment.inputs, info.own.held, info.own.active)
                self.has_assignment = True
                self._log(info)

    async def read(self, read: Read) -> dict[int, Visits]:
        return await self._copies.read(read)

    async def summaries(self, cursors: dict[int, int]) -> dict[int, ShardSummary]:
        return await self._copies.summaries(cursors)

    async def households(self, read: HouseholdRead) -> Households:
        return await households.read_all([self, *self.peers.values()], self._cluster.settings.partitions, read)

    async def own_households(self, read: HouseholdRead) -> dict[int, Households]:
        agent = self.outputs.get(HouseholdOutput.name)
        if agent and agent.has_read_own_topic and isinstance(agent.output, HouseholdOutput):
            return agent.output.read(read)
        return {}

    async def report(self) -> Report:
        copies = self._copies
        served = {number: copies.shards.report(number) for number in copies.shards.held if copies.serves(number)}
        return Report(
            shards={number: shard for number, shard in served.items() if number in copies.owned},
            standbys={number: shard for number, shard in served.items() if number not in copies.owned},
            outputs={name: agent.progress for name, agent in self.outputs.items()},
            control=self._cluster.log.position,
            seeds=self.wall.done.get(Partition(self._cluster.topics.seeds, 0)),
            notices=[
                *self.wall.paused.values(),
                *self._snapshots.notices,
                *(one for agent in self.outputs.values() for one in agent.output.notices),
            ],
        )

    async def _route(self, info: AssignmentInfo) -> None:
        urls = {worker.url for worker in info.workers} - {info.own.url}
        gone = [peer for url, peer in self.peers.items() if url not in urls]
        self.peers = {url: self.peers.get(url) or self._new_peer(url) for url in sorted(urls)}
        hosts: list[Host] = [self.peers.get(worker.url, self._copies) for worker in info.workers]
        self._router.holders = [
            [host for host, worker in zip(hosts, info.workers, strict=True) if number in worker.active]
            + [host for host, worker in zip(hosts, info.workers, strict=True) if number in worker.standby]
            for number in range(self._cluster.settings.partitions)
        ]
        for peer in gone:
            await peer.close()

    async def _run(self, tasks: Tasks, inputs: set[Partition], held: frozenset[int], owned: frozenset[int]) -> None:
        wanted = {self._output: owned, self._input: inputs, self._state: held}
        changed = [stage for stage, partitions in wanted.items() if stage.partitions != partitions]
        for stage in changed:
            await stage.stop()
        self._copies.hold(held, owned)
        cluster, agents = self._cluster, self._agents
        if self._input in changed:
            wall = self.wall = WallAgent(cluster, self._app, self._wall, inputs, self.graph)
            self._input.start(tasks, inputs, agents["wall"].run(wall.feed, wall.handle), wall.commit_regularly())
        if self._state in changed:
            aggregation = self.aggregation = AggregationAgent(
                cluster, self._copies, self._snapshots, self._rows_arrived
            )
            applying = agents["aggregation"].run(aggregation.feed, aggregation.handle)
            upkeep = (
                aggregation.maintain(),
                aggregation.retract_regularly(),
                aggregation.keep_snapshots(self.has_backlog),
            )
            self._state.start(tasks, held, applying, *upkeep)
        if self._output in changed:
            self.outputs = {name: OutputAgent(cluster, kind, sorted(owned), self) for name, kind in self._kinds.items()}
            running = (agents[name].run(agent.feed, agent.handle) for name, agent in self.outputs.items())
            self._output.start(tasks, owned, *running)

    def _log(self, info: AssignmentInfo) -> None:
        own, workers = info.own, info.staying
        line = f"Holding shards {sorted(own.active)} and {len(own.standby)} standbys, as one of {workers} workers."
        if line != self._logged and not own.leaving:
            log.info("%s", line)
        self._logged = line

    def _rows_arrived(self) -> None:
        for agent in self.outputs.values():
            agent.rows_arrived()

    def has_backlog(self) -> bool:
        return self.wall.backlog or self.aggregation.backlog

    def is_input_paused(self) -> bool:
        return self.aggregation.paused and not self.has_backlog()

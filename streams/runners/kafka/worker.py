"""One worker: Faust agents over its share of the partitions, and views for the whole cluster."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from geosim.streams.model import codec
from geosim.streams.model.answers import Status, Update
from geosim.streams.model.entries import Entry
from geosim.streams.model.monitoring_answers import Vitals
from geosim.streams.model.settings import window_text
from geosim.streams.runners.kafka import monitoring, peers
from geosim.streams.runners.kafka.adapter.app import App, Assignment
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.assignment import AssignmentState
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.lag import lag
from geosim.streams.runners.kafka.sources import losses
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.runtime.logs import log
from geosim.streams.runtime.tasks import together
from geosim.streams.service import status
from geosim.streams.service.audit import Audit
from geosim.streams.store.disk.folder import Folder
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.store.shards import Shards
from geosim.streams.wall.wall import Wall

ROLL_SECONDS = 6 * 3600


class Worker:
    """A `streams.service.node.Node`."""

    def __init__(self, cluster: Cluster, app: App, folder: Folder, wall: Wall, token: str | None) -> None:
        self.control, self.settings = cluster.control, cluster.settings
        self.secret, self.clock = cluster.secret, cluster.clock
        self._cluster, self._app, self._folder, self._wall, self._token = cluster, app, folder, wall, token
        self._shards = Shards(self.control, self.settings.limits, lambda: self.settings.span(self.clock()))
        self.audit = Audit(folder.path)
        self._assigned: AssignmentState | None = None
        self._logged: set[str] = set()
        self._wall_agent = app.add_agent("wall")
        self._aggregation_agent = app.add_agent("aggregation")
        self._scoring_agent = app.add_agent("scoring")
        self._audience_agent = app.add_agent("audience")

    @property
    def assigned(self) -> AssignmentState:
        if self._assigned is None:
            raise UnavailableError("The workers are sharing out the partitions: try again shortly.")
        return self._assigned

    def is_ready(self) -> bool:
        return self._assigned is not None and not self._shards.recovering

    async def work(self) -> None:
        topics = self._cluster.topics
        for sentence in self._cluster.lax:
            log.warning("%s", sentence)
        await self._app.join([*topics.inputs, topics.seeds, topics.rows])
        try:
            async with together() as tasks:
                tasks.start(self._watch())
                tasks.start(self._roll_segments())
                while True:
                    assignment = await self._app.next_assignment()
                    # Closing the session also ends any call that still waits on a stalled worker.
                    async with peers.new_session(self._token) as session:
                        cluster_id = self._cluster.ids[topics.rows]
                        await self._serve(assignment, partial(peers.Peer, session, cluster=cluster_id))
        except asyncio.CancelledError:
            for partition in list(self._shards.held):
                self._shards.release(partition)
            raise

    async def _serve(self, assignment: Assignment, peer: Callable[[str], peers.Peer]) -> None:
        assigned = self._assigned = AssignmentState(
            self._cluster, self._app, self._folder, self._shards, self._wall, assignment, peer
        )
        log.info("Holding shards %s, as one of %d workers.", assigned.owned, len(assigned.members))
        try:
            async with together() as tasks:
                tasks.start(self._wall_agent.run(assigned.wall.feed, assigned.wall.handle))
                tasks.start(self._aggregation_agent.run(assigned.aggregation.feed, assigned.aggregation.handle))
                tasks.start(self._scoring_agent.run(assigned.scoring.feed, assigned.scoring.handle))
                tasks.start(self._audience_agent.run(assigned.audience.feed, assigned.audience.handle))
                tasks.start(assigned.wall.commit_regularly())
                tasks.start(assigned.aggregation.maintain())
                tasks.start(assigned.aggregation.retract_regularly())
                await assignment.revoked.wait()
        except asyncio.CancelledError:
            with suppress(TimeoutError):
                await asyncio.wait_for(assigned.wall.commit(), 2)
            raise
        finally:
            self._assigned = None

    async def _watch(self) -> None:
        """Stops the worker if it no longer belongs, and logs each new notice."""
        while True:
            await asyncio.sleep(1)
            self._cluster.require_agreement()
            if self._cluster.writer.failure:
                raise self._cluster.writer.failure
            with suppress(UnavailableError):
                await self._app.check_group()
                report = await self.assigned.report(self.assigned.owned)
                for notice in {*report.notices, *losses(report.shards.values())} - self._logged:
                    log.warning("%s", notice)
                    self._logged.add(notice)

    async def _roll_segments(self) -> None:
        """Kafka compacts only closed segments, and closes one only on a write: a quiet one keeps erased keys."""
        topics = self._cluster.topics
        while True:
            await asyncio.sleep(ROLL_SECONDS)
            owned = self._assigned.owned if self._assigned else []
            partitions = [
                Partition(topic, number) for topic in (topics.neighbours, topics.audience) for number in owned
            ]
            for partition in partitions + [Partition(topics.control, 0)] * (0 in owned):
                await self._cluster.writer.write(partition, [(b"geosim", None)])

    async def graph(self) -> ShardedGraph:
        return await ShardedGraph.open(self.assigned.hosts(), self.settings.span(self.clock()))

    async def write(self, entries: Sequence[Entry]) -> None:
        await self._cluster.write(entries)

    async def status(self) -> Status:
        assigned, topics, connection = self.assigned, self._cluster.topics, self._cluster.connection
        assigned.hosts()
        own = [topics.rows, topics.control, topics.neighbours, topics.audience]
        found = await connection.describe([*topics.inputs, topics.seeds, *own])
        if missing := [name for name in own if name not in found]:
            raise UnavailableError(f"The topic {missing[0]} is missing.")
        ends = await connection.offsets(found)
        reports = await asyncio.gather(*(member.report(numbers) for member, numbers in assigned.members.items()))
        shards = [shard for report in reports for shard in report.shards.values()]
        notices = [
            *(f"The input topic {name} is missing." for name in [*topics.inputs, topics.seeds] if name not in found),
            *(notice for report in reports for notice in report.notices),
            *losses(shards),
        ]
        return status.summarise(shards, self.control, self.settings, lag(topics, found, ends, reports), notices)

    async def answer_peer(self, call: str, body: bytes) -> bytes:
        if call == "vitals":
            return codec.encode((await self.vitals(everyone=False))[0])
        return await peers.answer(self.assigned, call, body)

    async def vitals(self, *, everyone: bool) -> list[Vitals]:
        name = str(self._app.conf.canonical_url).rstrip("/")
        own, others = await asyncio.gather(
            monitoring.own_vitals(name, self._cluster, self._shards, self._folder, self._assigned),
            monitoring.others_vitals(self._assigned if everyone else None),
        )
        return [own, *others]

    async def last_updates(self) -> list[Update]:
        return await monitoring.last_updates(self._cluster)

    async def purge(self) -> str:
        kept = "for ever, filtered out on every replay"
        if self.settings.window is not None:
            kept = f"for the window ({window_text(self.settings.window)}) and up to three days more"
        disks = "Nothing reads the erased rows any more, and they leave the workers' disks within two days."
        return " ".join(
            [disks, f"The topic {self._cluster.topics.rows} is meant to keep them {kept}.", *self._cluster.lax]
        )

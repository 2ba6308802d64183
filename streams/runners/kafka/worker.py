"""One worker: Faust agents over its share of the partitions, and views for the whole cluster."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from geosim.scoring.households.ids import Households
from geosim.streams.model import codec
from geosim.streams.model.answers import Status, Update
from geosim.streams.model.entries import Entry
from geosim.streams.model.household_answers import HouseholdEvent
from geosim.streams.model.monitoring_answers import Vitals
from geosim.streams.runners.kafka import households, monitoring, peers
from geosim.streams.runners.kafka.adapter.app import App
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.assignment.membership import Membership
from geosim.streams.runners.kafka.assignment.state import AssignmentState
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.copies import Copies
from geosim.streams.runners.kafka.lag import Report, best_copies, lag
from geosim.streams.runners.kafka.sources import losses
from geosim.streams.runtime import stalls
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.runtime.logs import log
from geosim.streams.runtime.tasks import together
from geosim.streams.service import status
from geosim.streams.service.audit import Audit
from geosim.streams.store.disk.folder import Folder
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.store.households import HouseholdRead
from geosim.streams.wall.wall import Wall

ROLL_SECONDS = 6 * 3600
HAND_OVER_SECONDS = 20
"""A worker that is told to stop waits at most this long for others to take over its shards."""


class Worker:
    """A `streams.service.node.Node`."""

    def __init__(
        self, cluster: Cluster, app: App, folder: Folder, wall: Wall, token: str | None, standbys: int
    ) -> None:
        self.control, self.settings = cluster.control, cluster.settings
        self.secret, self.clock = cluster.secret, cluster.clock
        self._cluster, self._app, self._folder = cluster, app, folder
        self.audit = Audit(folder.path)
        self._copies = Copies(cluster, folder)
        url = str(app.conf.canonical_url).rstrip("/")
        self._membership = Membership(url, self._copies, self.settings.partitions, standbys)
        peer = partial(peers.Peer, cluster=cluster.ids[cluster.topics.rows], token=token)
        self._state = AssignmentState(cluster, app, self._copies, wall, self._membership, peer)
        self._has_warmed_up = False
        self._logged: set[str] = set()

    @property
    def assigned(self) -> AssignmentState:
        if not self._state.has_assignment:
            raise UnavailableError("The workers are sharing out the partitions: try again shortly.")
        return self._state

    def is_ready(self) -> bool:
        """A rolling restart waits for this, so it takes in the standbys that the worker started with."""
        is_serving = self._has_warmed_up and self._copies.owned == self._copies.active
        return is_serving and not self._membership.leaving and not stalls.lasting("scoring")

    async def work(self) -> None:
        """Once it is cancelled, it hands over to the workers that stay, and saves its shards."""
        topics = self._cluster.topics
        for sentence in self._cluster.lax:
            log.warning("%s", sentence)
        await self._app.join([*topics.inputs, topics.seeds], self._membership)
        try:
            await self._run()
        except asyncio.CancelledError:
            self._copies.hold(frozenset(), frozenset())
            raise

    async def _run(self) -> None:
        async with together() as tasks:
            tasks.start(self._state.follow_assignments())
            tasks.start(self._copies.follow_log_ends())
            tasks.start(self._request_rebalances())
            tasks.start(self._watch())
            tasks.start(monitoring.watch_inputs(self._cluster))
            tasks.start(self._roll_segments())
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                if not tasks.failure and self._state.has_assignment:
                    await self._hand_over()
                raise

    async def aclose(self) -> None:
        """Comes after the views have stopped, as the calls that they finish still need the peers."""
        for peer in self._state.peers.values():
            await peer.close()

    async def _hand_over(self) -> None:
        self._membership.leaving = True
        with suppress(TimeoutError):
            await asyncio.wait_for(self._state.wall.commit(), 2)
            async with asyncio.timeout(HAND_OVER_SECONDS):
                while self._membership.is_needed:
                    await asyncio.sleep(0.05)

    async def _request_rebalances(self) -> None:
        while True:
            await asyncio.sleep(0.2)
            if self._state.has_assignment and all(map(self._copies.serves, self._copies.shards.held)):
                self._has_warmed_up = True
            if self._membership.needs_rebalance:
                with suppress(UnavailableError):
                    await self._app.request_rebalance()

    async def _watch(self) -> None:
        """Stops the worker if it no longer belongs, and logs each new notice."""
        while True:
            await asyncio.sleep(1)
            self._cluster.require_agreement()
            if self._cluster.writer.failure:
                raise self._cluster.writer.failure
            try:
                await self._app.check_group()
            except UnavailableError as error:
                self._log_once([str(error)])
            if self._state.has_assignment:
                report = await self._state.report()
                self._log_once([*report.notices, *losses(report.shards.values())])

    def _log_once(self, notices: Sequence[str]) -> None:
        for notice in set(notices) - self._logged:
            log.warning("%s", notice)
            self._logged.add(notice)

    async def _roll_segments(self) -> None:
        """Kafka cleans only closed segments, and closes one only on a write: a quiet one keeps erased keys."""
        topics = self._cluster.topics
        while True:
            await asyncio.sleep(ROLL_SECONDS)
            owned = self._copies.owned
            partitions = [
                Partition(topic, number) for topic in (topics.rows, *self._output_topics()) for number in owned
            ]
            for partition in partitions + [Partition(topics.control, 0)] * (0 in owned):
                await self._cluster.writer.write(partition, [(b"geosim", None)])

    def _output_topics(self) -> list[str]:
        topics = self._cluster.topics
        return [topics.neighbours, topics.audience, *([topics.households] if self.keeps_households else [])]

    async def graph(self) -> ShardedGraph:
        return await self.assigned.graph()

    @property
    def keeps_households(self) -> bool:
        return self.settings.households

    async def households(self, read: HouseholdRead) -> Households:
        households.require_setting(self._cluster)
        return await self.assigned.households(read)

    async def household_events(self) -> list[HouseholdEvent]:
        households.require_setting(self._cluster)
        return await households.latest_events(self._cluster)

    async def write(self, entries: Sequence[Entry]) -> None:
        await self._cluster.write(entries)

    async def status(self) -> Status:
        topics, connection = self._cluster.topics, self._cluster.connection
        own = [topics.rows, topics.control, *self._output_topics()]
        found = await connection.describe([*topics.inputs, topics.seeds, *own])
        if missing := [name for name in own if name not in found]:
            raise UnavailableError(f"The topic {missing[0]} is missing.")
        ends = await connection.offsets(found)
        reports, failures = await self._reports()
        shards = best_copies(reports)
        if missing_shards := set(range(self.settings.partitions)) - shards.keys():
            raise UnavailableError([*failures, f"Partition {min(missing_shards)} is recovering: try again shortly."][0])
        notices = [
            *(f"The input topic {name} is missing." for name in [*topics.inputs, topics.seeds] if name not in found),
            *(notice for report in reports for notice in report.notices),
            *losses(shards.values()),
            *failures,
        ]
        behind = max(lag(topics, found, ends, reports), int(bool(failures)))
        return status.summarise(list(shards.values()), self.control, self.settings, behind, notices)

    async def _reports(self) -> tuple[list[Report], list[str]]:
        """The report of each worker that answers, and a sentence for each that does not."""
        assigned, info = self.assigned, self._membership.info
        reports, failures = [await assigned.report()], []
        if info and len(info.workers) > 1 + len(assigned.peers):
            failures.append("Two workers share one address: give each its own --web-port or --advertise.")

        async def ask(peer: peers.Peer) -> None:
            try:
                reports.append(await peer.report())
            except UnavailableError as failure:
                failures.append(str(failure))

        await asyncio.gather(*map(ask, assigned.peers.values()))
        return reports, failures

    async def answer_peer(self, call: str, body: bytes) -> bytes:
        if call == "vitals":
            return codec.encode((await self.vitals(everyone=False))[0])
        return await peers.answer(self.assigned, call, body)

    async def vitals(self, *, everyone: bool) -> list[Vitals]:
        assigned = self._state if self._state.has_assignment else None
        own, others = await asyncio.gather(
            monitoring.own_vitals(self._membership.url, self._cluster, self._copies, self._folder, assigned),
            monitoring.others_vitals(assigned if everyone else None),
        )
        return [own, *others]

    async def last_updates(self) -> list[Update]:
        return await monitoring.last_updates(self._cluster)

    async def purge(self) -> str:
        gone = "They leave the workers' disks within two days, and Kafka within five."
        return " ".join(["Nothing reads the erased rows any more.", gone, *self._cluster.lax])

"""Faust, cut down to what it does well: agents, the consumer group with its sticky assignor, and views.

Faust's own path from a topic to an agent costs far more for each record than all our work, and its
commits and table recovery are not exact. So its consumer only keeps us in the group, from its own
thread, with every partition paused. `Reader` fetches, and agents get whole fetches through channels.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, cast

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.web.base import BlueprintManager

from geosim.streams.runners.kafka.adapter.agent import Agent
from geosim.streams.runners.kafka.adapter.assignor import Assignor, TaskAssignor
from geosim.streams.runners.kafka.adapter.connection import Access, Partition
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.runtime.logs import log
from geosim.streams.runtime.stalls import Stall

SESSIONS_MS = (6_000, 10_000, 30_000, 45_000, 120_000)
"""The group waits for a silent worker for the first of these that the broker allows."""
HEARTBEAT_MS = 250
"""A worker hears of a rebalance only with a heartbeat."""


class Assignment(NamedTuple):
    inputs: set[Partition]
    tasks: bytes
    """The `TaskAssignor`'s answer to this worker."""


class _Boot(BootStrategy):
    def server(self) -> Iterable[Any]:
        return [*self.web_server(), *self.agents(), *([self.app.consumer] if cast(App, self.app).access else [])]


class App(faust.App):
    """Without `access` it serves views alone."""

    BootStrategy = _Boot

    def __init__(self, group: str, access: Access | None, *, host: str, port: int, url: str, **web: Any) -> None:
        self.access = access
        self._assignments: asyncio.Queue[Assignment] = asyncio.Queue()
        self._session_ms = SESSIONS_MS[0]
        self._joining = Stall("kafka")
        self._unjoined = f"This worker waits to be let into the consumer group {group}."
        super().__init__(
            group,
            loop=asyncio.get_running_loop(),
            web_bind=host,
            web_port=port,
            canonical_url=url,
            web_application_options=web,
            table_standby_replicas=0,
            stream_wait_empty=False,
        )
        self.finalize()
        self.group_assignor = Assignor(self)
        self.web.blueprints = BlueprintManager()  # Faust's own views show its tables and routes.
        self.flow_control.resume()

    @property
    def consumer_generation_id(self) -> int:
        """It stays 0: Faust would drop each batch that waits in a channel when it changes, which is at a rebalance."""
        return 0

    @consumer_generation_id.setter
    def consumer_generation_id(self, _: int) -> None:
        pass

    def add_agent(self, name: str) -> Agent:
        return Agent(self, name)

    async def join(self, topics: Iterable[str], tasks: TaskAssignor) -> None:
        self.group_assignor.tasks = tasks
        self._joining.begin(self._unjoined)
        await self.consumer.subscribe(topics)

    async def request_rebalance(self) -> None:
        await self._in_group(lambda consumer: consumer._coordinator.request_rejoin())

    async def next_assignment(self) -> Assignment:
        """The newest, if several have come."""
        assignment = await self._assignments.get()
        while not self._assignments.empty():
            assignment = self._assignments.get_nowait()
        return assignment

    async def committed(self, partitions: Iterable[Partition]) -> dict[Partition, tuple[int, str]]:
        """The offsets that the group has, each with the note that was committed beside it."""
        wanted = [TopicPartition(*partition) for partition in partitions]
        found = await self._in_group(lambda consumer: consumer._coordinator.fetch_committed_offsets(wanted))
        return {Partition(*partition): tuple(commit) for partition, commit in found.items() if commit.offset >= 0}

    async def commit_offsets(self, offsets: Mapping[Partition, tuple[int, str]]) -> None:
        commits = {TopicPartition(*partition): commit for partition, commit in offsets.items()}
        await self._in_group(lambda consumer: consumer.commit(commits))

    async def check_group(self) -> None:
        """Raises what keeps this worker out of the group. aiokafka waits until somebody has asked."""
        try:
            await self._in_group(_check_coordinator)
        except UnavailableError as error:
            if self._joining.has_begun:
                self._joining.begin(f"{self._unjoined} {error}")
            raise

    async def _in_group(self, call: Callable[[Any], Any]) -> Any:
        thread = self.consumer._thread  # type: ignore[attr-defined]
        try:
            return await thread.call_thread(call, thread._ensure_consumer())
        except errors.GroupAuthorizationFailedError:
            raise GeosimError(
                f"This Kafka user may not join the group {self.conf.id}: `geosim topics` lists the ACLs it needs."
            ) from None
        except errors.InvalidSessionTimeoutError:
            self._lengthen_session(thread._ensure_consumer())
            raise UnavailableError("The consumer group is not settled.") from None
        except errors.InconsistentGroupProtocolError:
            raise UnavailableError(
                f"The group {self.conf.id} has workers of an older release, or other consumers: stop them all."
            ) from None
        except (errors.KafkaError, errors.IllegalStateError) as error:
            raise UnavailableError(f"The consumer group is not settled ({type(error).__name__}).") from None

    def _lengthen_session(self, consumer: Any) -> None:
        longer = [session for session in SESSIONS_MS if session > self._session_ms]
        if not longer:
            raise GeosimError("The broker refuses every session timeout: set its group.min.session.timeout.ms to 6000.")
        consumer._coordinator._session_timeout_ms = self._session_ms = longer[0]
        log.warning(
            "The broker refuses short sessions: trying %d s, for which a killed worker is awaited.", longer[0] // 1000
        )

    def _new_consumer(self) -> Any:
        async def revoked(_: object) -> None:
            """The agents go on until the next assignment."""
            self._joining.begin(self._unjoined)

        async def assigned(partitions: Iterable[tuple[str, int]], _generation: int = 0) -> None:
            self._joining.end()
            inputs = {Partition(*partition) for partition in partitions}
            self._assignments.put_nowait(Assignment(inputs, self.group_assignor.assigned_tasks))

        return _Member(self.transport, self.topics.on_message, revoked, assigned, beacon=self.beacon)

    def on_rebalance_start(self) -> None:
        """There are no tables to recover."""

    def on_rebalance_return(self) -> None:
        """There are no sensors to tell."""

    def _create_directories(self) -> None:
        """Faust keeps nothing on disk."""


def _check_coordinator(consumer: Any) -> None:
    if consumer._coordinator._coordination_task.done():  # Nothing would start it again.
        raise GeosimError("The Kafka client has stopped taking part in the consumer group, after an error of its own.")
    consumer._coordinator.check_errors()


class _MemberThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: object) -> Any:
        assert isinstance(self.app, App)
        assert self.app.access
        return AIOKafkaConsumer(
            **self.app.access.options(),
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self.app.group_assignor],
            enable_auto_commit=False,
            session_timeout_ms=SESSIONS_MS[0],
            heartbeat_interval_ms=HEARTBEAT_MS,
            rebalance_timeout_ms=10_000,
            max_poll_interval_ms=2**62,  # It is never polled.
            fetch_max_wait_ms=10_000,  # Its fetcher wakes this often, to find every partition paused.
            metadata_max_age_ms=5_000,  # How soon new input partitions are found.
        )

    async def on_partitions_assigned(self, assigned: Any, generation_id: int = 0) -> None:
        consumer = self._ensure_consumer()
        consumer.pause(*consumer.assignment())
        await super().on_partitions_assigned(assigned, generation_id)


class _Member(driver.Consumer):
    def _new_consumer_thread(self) -> _MemberThread:
        return _MemberThread(self, loop=self.loop, beacon=self.beacon)

    async def verify_all_partitions_active(self) -> None:
        """Paused partitions are not stuck."""

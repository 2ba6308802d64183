"""Joining a cluster: its topics, its control log, and the agreement on settings."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import msgspec

from geosim.scoring.guards import Limits
from geosim.scoring.slots import Span
from geosim.streams.model import codec
from geosim.streams.model.entries import Entry, Setup
from geosim.streams.model.frames import Frame
from geosim.streams.model.settings import FIXED, RESTRICTIONS, Settings, parse_window, wall_summary
from geosim.streams.model.sightings import Sightings
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runners.kafka.adapter.connection import Access, Connection, Partition
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runners.kafka.broker_clock import BrokerClock
from geosim.streams.runners.kafka.control_log import ControlLog
from geosim.streams.runners.kafka.topics import DEFAULT_PARTITIONS, Topics, prepare, wait_for_leaders
from geosim.streams.runtime.clock import Clock
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.tasks import together
from geosim.streams.service.meter import Meter
from geosim.streams.store.control import Control
from geosim.streams.wall.keys.hashing import Secret

DEFAULT_WINDOW = "10d"


@dataclass(frozen=True)
class ClusterOptions:
    """What a worker or a loader brings. What it leaves out is the cluster's, or else the default."""

    access: Access
    topics: Topics
    secret: Secret
    wall: WallSettings
    partitions: int | None = None
    window: str | None = None
    limits: Mapping[str, int] | None = None
    households: bool | None = None

    def settings(self, cluster: Settings | None, row_partitions: int | None) -> Settings:
        return Settings(
            secret=self.secret.fingerprint,
            partitions=self.partitions or (cluster.partitions if cluster else row_partitions) or DEFAULT_PARTITIONS,
            window=cluster.window if cluster and not self.window else parse_window(self.window or DEFAULT_WINDOW),
            limits=(cluster.limits if cluster else Limits())._replace(**self.limits or {}),
            wall=wall_summary(self.wall),
            inputs=dict(self.topics.inputs),
            households=bool(cluster and cluster.households) if self.households is None else self.households,
        )


@dataclass(frozen=True)
class Cluster:
    """A `streams.service.loading.Sink`."""

    connection: Connection
    writer: Writer
    log: ControlLog
    topics: Topics
    ids: Mapping[str, str]
    """The id of each of the cluster's own topics."""
    settings: Settings
    secret: Secret
    clock: Clock
    lax: list[str]
    """A sentence for each topic setting that keeps erased data longer than the manual says."""
    meter: Meter = field(default_factory=Meter)

    @property
    def control(self) -> Control:
        return self.log.control

    def span(self) -> Span:
        return self.settings.span(self.clock())

    def oldest(self, arriving: Sightings) -> int:
        return self.span().first

    async def deliver(self, addressed: Iterable[tuple[int, Frame]]) -> None:
        messages: dict[int, list[tuple[None, bytes]]] = {}
        for partition, frame in addressed:
            messages.setdefault(partition, []).append((None, codec.encode(frame)))
        rows = self.topics.rows
        await asyncio.gather(*(self.writer.write(Partition(rows, number), some) for number, some in messages.items()))

    async def announce(self, entries: Sequence[Entry]) -> None:
        await self.log.write(entries)

    async def write(self, entries: Sequence[Entry]) -> None:
        await self.log.write(entries)
        if entries:
            await self.clean_up()

    async def clean_up(self) -> None:
        # Another worker's clock may still be in the slot before.
        await self.log.clean_up(self.settings.span(self.clock()).first - 1)

    async def agree_as_worker(self, *, change: bool) -> None:
        """The first worker's settings become the cluster's, and so do those of one that asks to change them."""
        setup = self.control.setup
        mine = Setup(self.settings, self.ids[self.topics.rows], version=(1, 0))
        if setup and setup.settings.inputs is None and setup.version >= mine.version and not change:
            # Format 1 does not name the inputs, so the first upgraded worker's become the cluster's.
            adopted = msgspec.structs.replace(setup.settings, inputs=self.settings.inputs)
            mine = self.control.winning(msgspec.structs.replace(mine, settings=adopted))
            adopted.require(self.settings, "the cluster")
        elif change and setup and setup.settings != self.settings:
            mine = self.control.winning(mine)
        await self.write([mine])
        self.require_agreement()

    async def agree_as_loader(self) -> None:
        """A load that comes before any worker fixes only what its rows depend on: any worker's version wins."""
        await self.write([Setup(self.settings, self.ids[self.topics.rows], version=(0, 0))])
        self.require_agreement(FIXED + RESTRICTIONS)

    def require_agreement(self, names: Iterable[str] | None = None) -> None:
        assert self.control.setup
        self.control.setup.settings.require(self.settings, "the cluster", names)


@asynccontextmanager
async def connect(options: ClusterOptions) -> AsyncIterator[Cluster]:
    """Checks all that can be checked before it makes a topic or writes a record."""
    names = options.topics
    async with AsyncExitStack() as stack:
        connection = await stack.enter_async_context(Connection(options.access))
        writer = await stack.enter_async_context(Writer(options.access))

        async def open_log() -> ControlLog:
            topic = (await wait_for_leaders(connection, {names.control}))[names.control]
            return await stack.enter_async_context(ControlLog(connection, writer, names.control, topic))

        found = await connection.describe([names.control, names.rows])
        rows = found.get(names.rows)
        # The setup is written before any row, so it must be in a log that is read after rows were seen.
        has_rows = rows and any((await connection.offsets(await wait_for_leaders(connection, {names.rows}))).values())
        log = await open_log() if names.control in found else None
        setup = log.control.setup if log else None
        settings = options.settings(setup.settings if setup else None, len(rows.leaders) if rows else None)
        if setup:
            setup.settings.require(settings, "the cluster", FIXED)
            if rows is None or rows.id != setup.log:
                raise GeosimError(
                    f"The topic {names.rows} was deleted, and the cluster's history with it: delete {names.control} "
                    "too, or start afresh with another --prefix."
                )
        elif has_rows:
            raise GeosimError(
                f"The topic {names.control} was deleted, and the cluster's seeds and erasures with it: delete "
                f"{names.rows} too, or start afresh with another --prefix."
            )

        found, lax = await prepare(
            connection, names, settings.partitions, settings.window, households=settings.households
        )
        log = log or await open_log()
        ids = {name: topic.id for name, topic in found.items()}
        clock = BrokerClock(writer, names.clock)
        await clock.sync()
        writer.clock = clock.now_ms
        async with together() as tasks:
            tasks.start(log.follow())
            tasks.start(clock.sync_regularly())
            yield Cluster(connection, writer, log, names, ids, settings, options.secret, clock.now_ms, lax)

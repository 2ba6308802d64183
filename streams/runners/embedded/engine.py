"""The embedded engine: the stages of a cluster in one process, with a folder in place of Kafka."""

import secrets
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import msgspec

from geosim.scoring.households.ids import Households
from geosim.scoring.slots import SLOT_MS, UNDATED, Span
from geosim.scoring.visits import Visits
from geosim.streams.model.answers import Status, Update
from geosim.streams.model.calls import Call
from geosim.streams.model.entries import Entry, Setup, StoreWindow
from geosim.streams.model.frames import Frame, Kind
from geosim.streams.model.household_answers import HouseholdEvent
from geosim.streams.model.monitoring_answers import RECENT, Vitals
from geosim.streams.model.settings import Settings, parse_window, wall_summary
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.outputs import link_limit
from geosim.streams.outputs.neighbours import NeighbourLists
from geosim.streams.outputs.output import Change
from geosim.streams.runners.embedded import windows
from geosim.streams.runners.embedded.control_log import ControlLog
from geosim.streams.runners.embedded.households import StoredHouseholds
from geosim.streams.runners.embedded.outputs import Outputs
from geosim.streams.runners.embedded.shard_access import ShardAccess
from geosim.streams.runtime.clock import Clock, now_ms
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.service import status
from geosim.streams.service.audit import Audit
from geosim.streams.service.meter import Meter
from geosim.streams.service.vitals import vitals_of
from geosim.streams.store.disk.database import Database, exists
from geosim.streams.store.disk.folder import EMBEDDED, Folder
from geosim.streams.store.disk.runs import due_at_rest
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.store.households import HouseholdRead, select
from geosim.streams.store.shards import Shards
from geosim.streams.wall.keys.hashing import Secret


class Engine:
    """A `service.node.Node` and a `service.loading.Sink`. None of its coroutines waits on an event loop.

    Several may use one folder. Each call works on the checkpoints as they are when it starts, and calls that change
    the control log take turns. The first delivery waits for sole use of the shards, which lasts until `loading` ends.
    """

    def __init__(
        self,
        path: Path,
        *,
        create: bool = True,
        secret: str | None = None,
        window: str | None = None,
        limits: Mapping[str, int] | None = None,
        partitions: int = 1,
        clock: Clock = now_ms,
    ) -> None:
        """A window is for a new store, or must be the store's. Limits replace the store's."""
        self.clock = clock
        self.audit, self.meter = Audit(path), Meter()
        self._recent: deque[Change[Update]] = deque(maxlen=2 * RECENT)
        self._secret = Secret(secret) if secret else None
        slots = parse_window(window) if window else None
        with ExitStack() as opened:
            self._folder = Folder(path, create=create, shared=True)
            opened.callback(self._folder.close)
            self._folder.claim(EMBEDDED)
            self._log = ControlLog(path / "control")
            opened.callback(self._log.close)
            self.control = self._log.control
            self.stored_households = StoredHouseholds(self._folder)
            self._log.catch_up()
            if not self.control.setup or not exists(self._folder.shard(0)):
                self._make(partitions, slots)

            if not self._secret and (path / "secret").exists():
                self._secret = Secret((path / "secret").read_text())
            self._require({"secret": self._secret.fingerprint} if self._secret else {})
            self._require({"window": slots} if window else {})
            if limits:
                with self._log.locked():
                    self._set_up(msgspec.structs.replace(self.settings, limits=self.settings.limits._replace(**limits)))

            self._access = ShardAccess(self._folder, self.settings.partitions, before_checkpoint=self._log.commit)
            opened.callback(self._access.close)
            self.shards = Shards(self.control, self.settings.limits, self.span)
            self.shards.held = self._access.held
            self.catch_up()
            self._find_window()
            self.close = opened.pop_all().close
        self._hosts = [self.shards] * self.settings.partitions
        self._outputs = Outputs(self.control, self._hosts, clock)

    @property
    def settings(self) -> Settings:
        assert self.control.setup
        return self.control.setup.settings

    @property
    def secret(self) -> Secret:
        if self._secret is None:
            raise GeosimError(f"The store in {self._folder.path} was made with a secret of yours: set GEOSIM_SECRET.")
        return self._secret

    def span(self) -> Span:
        return self.settings.span((self.control.window or windows.EMPTY).last_slot * SLOT_MS)

    def catch_up(self) -> None:
        """Takes in what other processes have stored. The shards come first: their erasures are never behind them."""
        self._access.catch_up()
        self._log.catch_up()
        self.shards.limits = self.settings.limits

    @contextmanager
    def answering(self, call: Call) -> Iterator[None]:
        with self._log.locked() if call.may_write else nullcontext():
            self.catch_up()
            yield

    @contextmanager
    def loading(self, wall: WallSettings) -> Iterator[None]:
        """Has the shards to itself inside, and leaves them at rest. If it fails, only checkpoints are kept."""
        try:
            self.admit(wall)
            yield
            while self._access.is_writable:
                purged = self.control.erasures.version
                run_without_loop(self._put_to_rest())
                with self._log.locked():  # A `forget` that came meanwhile has left its rows to this process.
                    if self.control.erasures.version == purged:
                        self._access.release()
        finally:
            self._access.release()
        self.catch_up()

    def admit(self, wall: WallSettings) -> None:
        """Refuses a wall that keys locations in another way than the one that filled the store."""
        self._hold_shards()
        with self._log.locked():
            mine = msgspec.structs.replace(self.settings, wall=wall_summary(wall))
            if any(shard.state.runs.get(Kind.PROFILE) for shard in self.shards.held.values()):
                self.settings.require(mine, "this store", ("location_bits", "cell_resolution"))
            elif mine != self.settings:
                self._set_up(mine)

    def oldest(self, arriving: Sightings) -> int:
        self._hold_shards()
        if length := self.settings.window:
            sighted, refused = arriving.slot[arriving.verdict == Verdict.ACCEPT], arriving.slot[arriving.refusal]
            self._set_window(windows.advanced(self.control.window or windows.EMPTY, length, sighted, refused))
        return self.span().first

    async def deliver(self, addressed: Iterable[tuple[int, Frame]]) -> None:
        self._hold_shards()
        for partition, frame in addressed:
            self.shards.apply(partition, frame, self.shards.held[partition].state.offset)
            self.meter.add("aggregation", len(frame.kind))
        self._log.defer(self.shards.retractions())
        for shard in self.shards.held.values():
            await self.shards.merge(shard)

    async def announce(self, entries: Sequence[Entry]) -> None:
        self._log.defer(entries)

    async def write(self, entries: Sequence[Entry]) -> None:
        self._save()
        with self._log.locked():
            self._log.write(entries)
            self._log.clean_up(self.span().first)

    async def graph(self) -> ShardedGraph:
        await self._recount()
        return await ShardedGraph.open(self._hosts, self.span())

    async def status(self) -> Status:
        graph = await self.graph()
        reports = list(map(self.shards.report, self.shards.held))
        outgrown = await link_limit.notices(graph, self.control, self.clock())
        return status.summarise(reports, self.control, self.settings, notices=[*self.notices(), *outgrown])

    def notices(self) -> list[str]:
        return windows.notices(self.control.window or windows.EMPTY)

    async def publish(self) -> dict[str, list[Change[Any]]]:
        """What a cluster would have published since the last call, by output."""
        await self._recount()
        changes = await self._outputs.changes(self.span())
        self.meter.add("scoring", len(changes[NeighbourLists.name]))
        self._recent += changes[NeighbourLists.name]
        return changes

    async def last_updates(self) -> list[Update]:
        await self.publish()
        latest = {change.key: change.value for change in self._recent}
        return [update for update in latest.values() if update]

    async def vitals(self, *, everyone: bool) -> list[Vitals]:
        await self._recount()
        return [vitals_of("embedded", self.meter, self.shards, self._folder, {})]

    def rows(self, kind: Kind) -> Visits:
        """All visible rows of a kind, folded, in memory."""
        return Visits.join(list(self.scan(kind)))

    def scan(self, kind: Kind) -> Iterator[Visits]:
        """The same, a range of keys at a time."""
        for shard in self.shards.held.values():
            with shard.scan(kind, self.span(), self.control.erasures) as scan:
                yield from map(Visits.merge, scan)

    @property
    def keeps_households(self) -> bool:
        return self.stored_households.exist

    async def households(self, read: HouseholdRead) -> Households:
        return select((await self.stored_households.current(self)).table, read)

    async def household_events(self) -> list[HouseholdEvent]:
        return (await self.stored_households.current(self)).events

    async def purge(self) -> str:
        was_writable = self._access.is_writable
        if not self._access.acquire(wait=False):
            return "The erased rows no longer count, and leave the store's files when the running load ends."
        try:
            await self._put_to_rest()
        finally:
            if not was_writable:
                self._access.release()
                self.catch_up()
        return "The erased rows are gone from the store's files."

    def reopen(self) -> None:
        """Goes back to the last checkpoints, as a crash would."""
        self._access.reopen()

    def _make(self, partitions: int, window: int | None) -> None:
        """The settings come last, so a store that has them is whole."""
        with self._log.locked():
            setup = self.control.setup
            if not self._secret and not setup:
                self._secret = Secret(digits := secrets.token_hex(32))
                self._folder.write("secret", digits.encode() + b"\n")
            for path in map(self._folder.shard, range(setup.settings.partitions if setup else partitions)):
                if not exists(path):
                    Database(path).close()
            if not setup:
                self._set_up(Settings(secret=self.secret.fingerprint, partitions=partitions, window=window))

    def _hold_shards(self) -> None:
        self._access.acquire(wait=True)
        self.catch_up()

    async def _put_to_rest(self) -> None:
        """No process may run to do this later."""
        for shard in self.shards.held.values():
            await self.shards.purge(shard, self.clock())
            await self.shards.merge(shard, due_at_rest)
            await self.shards.recount(shard)
            shard.reclaim()
        await self.write([])
        if self.keeps_households:
            await self.stored_households.current(self)

    async def _recount(self) -> None:
        self._log.defer(self.shards.retractions())
        for shard in self.shards.held.values():
            await self.shards.recount(shard)

    def _save(self) -> None:
        for shard in self.shards.held.values() if self._access.is_writable else ():
            self.shards.checkpoint(shard)
            shard.flush()

    def _set_window(self, new: StoreWindow) -> None:
        if new != self.control.window:
            self._log.defer([self.control.winning(new)])

    def _find_window(self) -> None:
        """For rows that came with no record of the window, as those of format 1 do."""
        known, newest = self.control.window, max(shard.state.newest for shard in self.shards.held.values())
        if self.settings.window and newest > max(known.rows_by_slot if known else (), default=UNDATED):
            rows: Counter[int] = Counter()
            for shard in self.shards.held.values():
                with shard.scan(Kind.PROFILE, Span(), self.control.erasures) as scan:
                    for parts in scan:
                        rows.update(windows.count_by_slot(Visits.join(parts).slot))
            with self._log.locked():
                if self.control.window == known:  # Another command may have been quicker.
                    self._set_window(StoreWindow(newest, {newest: 0, **rows}, has_expired_rows=True, version=(0, 0)))
                    self._log.commit()

    def _set_up(self, settings: Settings) -> None:
        self._log.write([self.control.winning(Setup(settings, EMBEDDED, version=(0, 0)))])

    def _require(self, given: Mapping[str, object]) -> None:
        self.settings.require(msgspec.structs.replace(self.settings, **given), "this store", given)

"""The embedded engine: the stages of a cluster in one process, with a folder in place of Kafka."""

import secrets
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import msgspec

from geosim.scoring.slots import SLOT_MS, UNDATED, Span
from geosim.scoring.visits import Visits
from geosim.streams.model.answers import Status, Update
from geosim.streams.model.entries import Entry, Setup, StoreWindow
from geosim.streams.model.frames import Frame, Kind
from geosim.streams.model.monitoring_answers import RECENT, Vitals
from geosim.streams.model.settings import Settings, parse_window, wall_summary
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.outputs.neighbours import Change, Scorer
from geosim.streams.runners.embedded import windows
from geosim.streams.runners.embedded.control_log import ControlLog
from geosim.streams.runtime.clock import Clock, now_ms
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service import status
from geosim.streams.service.audit import Audit
from geosim.streams.service.meter import Meter
from geosim.streams.service.vitals import vitals_of
from geosim.streams.store.disk.folder import EMBEDDED, Folder
from geosim.streams.store.disk.runs import due_at_rest
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.store.shard import Shard
from geosim.streams.store.shards import Shards
from geosim.streams.wall.keys.hashing import Secret


class Engine:
    """A `service.node.Node` and a `service.loading.Sink`. None of its coroutines waits on an event loop."""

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
        self._recent: deque[Change] = deque(maxlen=2 * RECENT)
        self._secret = Secret(secret) if secret else None
        slots = parse_window(window) if window else None
        with ExitStack() as opened:
            self._folder = Folder(path, create=create)
            opened.callback(self._folder.close)
            self._folder.claim(EMBEDDED)
            self._log = ControlLog(path / "control")
            opened.callback(self._log.close)
            self.control = self._log.control

            if not self._secret and not self.control.setup:
                self._folder.write("secret", secrets.token_hex(32).encode() + b"\n")
            if not self._secret and (path / "secret").exists():
                self._secret = Secret((path / "secret").read_text())
            if not self.control.setup:
                self._set_up(Settings(secret=self.secret.fingerprint, partitions=partitions, window=slots))
            self._require({"secret": self._secret.fingerprint} if self._secret else {})
            self._require({"window": slots} if window else {})
            if limits:
                self._set_up(msgspec.structs.replace(self.settings, limits=self.settings.limits._replace(**limits)))

            self.shards = Shards(self.control, self.settings.limits, self.span)
            opened.callback(self._close_shards)
            self.reopen()
            self._find_window()
            self.close = opened.pop_all().close
        self._hosts = [self.shards] * self.settings.partitions
        self._scorer = Scorer(self.control, range(len(self._hosts)), len(self._hosts), clock)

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

    def admit(self, wall: WallSettings) -> None:
        """Refuses a wall that keys locations in another way than the one that filled the store."""
        summary = wall_summary(wall)
        if any(shard.state.runs.get(Kind.PROFILE) for shard in self.shards.held.values()):
            mine = msgspec.structs.replace(self.settings, wall=summary)
            self.settings.require(mine, "this store", ("location_bits", "cell_resolution"))
        else:
            self._set_up(msgspec.structs.replace(self.settings, wall=summary))

    def oldest(self, arriving: Sightings) -> int:
        if length := self.settings.window:
            sighted, refused = arriving.slot[arriving.verdict == Verdict.ACCEPT], arriving.slot[arriving.refusal]
            self._set_window(windows.advanced(self.control.window or windows.EMPTY, length, sighted, refused))
        return self.span().first

    async def deliver(self, addressed: Iterable[tuple[int, Frame]]) -> None:
        for partition, frame in addressed:
            self.shards.apply(partition, frame, self.shards.held[partition].state.offset)
            self.meter.add("aggregation", len(frame.kind))
        self._log.write(self.shards.retractions())
        for shard in self.shards.held.values():
            await self.shards.merge(shard)

    async def write(self, entries: Sequence[Entry]) -> None:
        self._save()
        self._log.write(entries)
        self._log.clean_up(self.span().first)

    async def graph(self) -> ShardedGraph:
        await self._recount()
        return await ShardedGraph.open(self._hosts, self.span())

    async def status(self) -> Status:
        await self._recount()
        reports = list(map(self.shards.report, self.shards.held))
        return status.summarise(reports, self.control, self.settings, notices=self.notices())

    def notices(self) -> list[str]:
        return windows.notices(self.control.window or windows.EMPTY)

    async def updates(self) -> list[Change]:
        """What a cluster would have published since the last call."""
        await self._recount()
        changes = await self._scorer.round(self._hosts, self.span())
        while self._scorer.waiting:
            changes += await self._scorer.round(self._hosts, self.span())
        self.meter.add("scoring", len(changes))
        self._recent += changes
        return changes

    async def last_updates(self) -> list[Update]:
        await self.updates()
        latest = {(campaign, seed): update for campaign, seed, update in self._recent}
        return [update for update in latest.values() if update]

    async def vitals(self, *, everyone: bool) -> list[Vitals]:
        await self._recount()
        return [vitals_of("embedded", self.meter, self.shards, self._folder, {})]

    def rows(self, kind: Kind) -> Visits:
        """All visible rows of a kind, folded, in memory."""
        found: list[Visits] = []
        for shard in self.shards.held.values():
            with shard.scan(kind, self.span(), self.control.erasures) as scan:
                found += map(Visits.merge, scan)
        return Visits.join(found)

    async def purge(self) -> str:
        """Leaves the store at rest: no process may run to do this later."""
        for shard in self.shards.held.values():
            await self.shards.purge(shard, self.clock())
            await self.shards.merge(shard, due_at_rest)
            await self.shards.recount(shard)
            shard.reclaim()
        self._save()
        self._log.clean_up(self.span().first)
        self._log.flush()
        return "The erased rows are gone from the store's files."

    def reopen(self) -> None:
        """Goes back to the last checkpoints, as a crash would."""
        self._close_shards()
        for partition in range(self.settings.partitions):
            self.shards.held[partition] = Shard(self._folder.shard(partition))

    async def _recount(self) -> None:
        self._log.write(self.shards.retractions())
        for shard in self.shards.held.values():
            await self.shards.recount(shard)

    def _save(self) -> None:
        for shard in self.shards.held.values():
            self.shards.checkpoint(shard)
            shard.flush()

    def _set_window(self, new: StoreWindow) -> None:
        if new != self.control.window:
            self._log.write([self.control.winning(new)])

    def _find_window(self) -> None:
        """For rows that came with no record of the window, as those of format 1 do."""
        known, newest = self.control.window, max(shard.state.newest for shard in self.shards.held.values())
        if self.settings.window and newest > max(known.rows_by_slot if known else (), default=UNDATED):
            rows: Counter[int] = Counter()
            for shard in self.shards.held.values():
                with shard.scan(Kind.PROFILE, Span(), self.control.erasures) as scan:
                    for parts in scan:
                        rows.update(windows.count_by_slot(Visits.join(parts).slot))
            self._set_window(StoreWindow(newest, {newest: 0, **rows}, has_expired_rows=True, version=(0, 0)))

    def _set_up(self, settings: Settings) -> None:
        self._log.write([self.control.winning(Setup(settings, EMBEDDED, version=(0, 0)))])

    def _require(self, given: Mapping[str, object]) -> None:
        self.settings.require(msgspec.structs.replace(self.settings, **given), "this store", given)

    def _close_shards(self) -> None:
        while self.shards.held:
            self.shards.held.popitem()[1].close()

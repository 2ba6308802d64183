"""One partition of the state. It depends only on its log up to `offset`, so a stale owner needs no fencing."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from geosim.scoring.arrays import Keys, distinct, groups
from geosim.scoring.guards import Limits
from geosim.scoring.slots import Span
from geosim.scoring.visits import Visits
from geosim.streams.model import codec
from geosim.streams.model.frames import KEPT, NO_EPOCH, Frame, Kind
from geosim.streams.model.refusals import Refusals
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.runtime.tasks import yield_to_loop
from geosim.streams.store import census, intake
from geosim.streams.store.census import Census, Stamp
from geosim.streams.store.disk import runs
from geosim.streams.store.disk.database import Database
from geosim.streams.store.disk.table import Table
from geosim.streams.store.erasures import Erasures
from geosim.streams.store.ledger import Ledger
from geosim.streams.store.touched import Touched, TouchLog

DEAD_ROWS = 4_000_000
"""Runs that were merged away may stay on disk until they hold this many rows, or a quarter of the live ones."""

Choice = Callable[[list[runs.StoredRun]], list[runs.StoredRun]]

MANIFEST = b"manifest"


class Manifest(msgspec.Struct):
    """All of a shard but its pages. A checkpoint writes it as one record."""

    offset: int = 0
    """The next offset of the shard's log."""
    epoch: int = NO_EPOCH
    """The leader epoch of the record before that offset, where the log is in Kafka and that is known."""
    changed: int = 0
    """That offset, as it was after the last frame with new rows."""
    newest: int = 0
    """The latest slot of any row."""
    ledger: Ledger = msgspec.field(default_factory=Ledger)
    retractions: dict[int, int] = {}
    """The devices and slots of refusals that cover stored rows, until the control log has them."""
    runs: dict[int, list[tuple[int, int]]] = {}
    """Each kind's runs, as number and rows."""
    next_run: int = 0
    purged: tuple[int, int] = (0, 0)
    """The window's first slot and the erasures' version at the last merge of everything."""
    purged_at: int = 0
    census: Census = msgspec.field(default_factory=Census)


class Shard:
    def __init__(self, path: Path, database: Database | None = None) -> None:
        """`database` is the one at that path, if the caller has opened it."""
        self._database = database or Database(path)
        saved = self._saved = self._database.record(MANIFEST)
        self.state = codec.decode(saved, Manifest, f"The store in {path}") if saved else Manifest()
        self._tables = {
            kind: Table([runs.StoredRun(self._database, *run) for run in self.state.runs.get(kind, [])])
            for kind in KEPT
        }
        self._scanning: list[runs.Run] = []
        self._writing = -1
        self._closed = False
        self._merging = asyncio.Lock()
        if not self._database.read_only:
            self.reclaim()
        self.touched = TouchLog()
        self.unsaved_rows, self.saved_at = 0, now_ms()
        self.uncounted_rows = 0
        self._frames: list[tuple[Frame, int]] = []
        self._to_check: list[Keys] = []
        """Devices that may need a retraction: a refusal has just come, or a visit from before one."""

    def apply(self, frame: Frame, offset: int) -> None:
        """Takes the frame at an offset of the shard's log, less any rows that it has had before."""
        self.state.offset = offset + 1
        replayed = self.state.ledger.advance(frame)
        if replayed < len(frame.kind):
            self._frames.append((frame, replayed))
            self.unsaved_rows += len(frame.kind) - replayed
            self.state.changed = self.state.offset

    def apply_pending(self, erasures: Erasures) -> None:
        """Puts the rows of the waiting frames in their tables, and brings the counters up to date."""
        if not self._frames:
            return
        rows = intake.take(self._frames, self.state.ledger, erasures)
        self._frames = []
        profiles, visitors, refusals = rows[Kind.PROFILE], rows[Kind.VISITOR], rows[Kind.REFUSAL]
        refusals = rows[Kind.REFUSAL] = refusals.where(~self._refusals.cover(refusals.key, refusals.slot))
        self._refusals = self._refusals.extended(refusals.key, refusals.slot)
        if self._refusals:
            refused_earlier = profiles.key[self._refusals.cover(profiles.key, profiles.slot)]
            self._to_check += filter(len, (refusals.key, refused_earlier))
        for kind, some in rows.items():
            self._tables[kind].add(some)
        self.uncounted_rows += len(profiles) + len(visitors)
        self.state.newest = int(max(self.state.newest, profiles.slot.max(initial=0), visitors.slot.max(initial=0)))
        self.touched.add(Touched(profiles.key, visitors.key))

    @property
    def has_unpublished_refusals(self) -> bool:
        """Whether a refusal may cover rows that the control log does not erase yet."""
        return bool(self.state.retractions or self._to_check)

    def update_retractions(self, span: Span, erasures: Erasures) -> None:
        """Brings `state.retractions` up to date. It takes a read, so it is left until it is needed."""
        self.apply_pending(erasures)
        if self.has_unpublished_refusals:
            devices = distinct(np.concatenate([np.fromiter(self.state.retractions, np.uint64), *self._to_check]))
            stored = Visits.join(self.read(Kind.PROFILE, devices, Span(span.first), erasures))
            due = distinct(stored.key[self._refusals.cover(stored.key, stored.slot)])
            self.state.retractions = dict(zip(due.tolist(), self._refusals.last_slots(due).tolist(), strict=True))
            self._to_check = []

    @cached_property
    def _refusals(self) -> Refusals:
        """Those of this shard's devices, read from their table on first use."""
        parts = [Visits.join(parts) for parts in runs.scan(self._tables[Kind.REFUSAL].runs())]
        stored, waiting = Visits.join(parts), self.state.retractions
        # Format 1 has no such table, so its waiting retractions are all that it knows.
        refusals = Refusals().extended(np.fromiter(waiting, np.uint64), np.fromiter(waiting.values(), np.int32))
        return refusals.extended(stored.key, stored.slot)

    def read(self, kind: Kind, keys: Keys, span: Span, erasures: Erasures) -> list[Visits]:
        """The visible rows of sorted, distinct keys, in a folded part for each run."""
        self.apply_pending(erasures)
        parts = (run.read(keys) for run in self._tables[kind].runs())
        return [_visible(kind, part, span, erasures) for part in parts if len(part)]

    @contextmanager
    def scan(self, kind: Kind, span: Span, erasures: Erasures, first: int = 0) -> Iterator[Iterator[list[Visits]]]:
        """The visible rows from key `first` on, as they are at the call, a range at a time. Other work may go on."""
        self.apply_pending(erasures)
        with self._kept_on_disk(scanned := self._tables[kind].runs()):
            yield self._scan(kind, scanned, span, erasures, first)

    @contextmanager
    def last_checkpoint(self) -> Iterator[tuple[bytes, list[runs.StoredRun]]]:
        """Its manifest and its runs. Other work may go on while they are read."""
        with self._kept_on_disk(stored := self._stored()):
            yield self._saved or codec.encode(Manifest()), stored

    @contextmanager
    def _kept_on_disk(self, kept: Sequence[runs.Run]) -> Iterator[None]:
        self._scanning += kept
        try:
            yield
        finally:
            for run in kept:
                self._scanning.remove(run)
            if not self._closed and {run for run in kept if isinstance(run, runs.StoredRun)} - set(self._stored()):
                self.reclaim()  # A merge has replaced some of them.

    async def recount(self, span: Span, erasures: Erasures, limits: Limits) -> None:
        self.apply_pending(erasures)
        stamp = self.stamp(span, erasures, limits)
        self.uncounted_rows = 0
        with self.scan(Kind.PROFILE, span, erasures) as profiles, self.scan(Kind.VISITOR, span, erasures) as visitors:
            self.state.census = await census.recount(stamp, profiles, visitors)

    def stamp(self, span: Span, erasures: Erasures, limits: Limits) -> Stamp:
        return Stamp(self.state.changed, erasures.version, span, limits)

    def checkpoint(self, span: Span, erasures: Erasures) -> None:
        """Writes the rows in memory as runs, and then the manifest that makes them count."""
        self.update_retractions(span, erasures)
        self.state.ledger.expire(span.first)
        self._refusals = self._refusals.since(span.first)
        for kind, table in self._tables.items():
            table.store(self._writer)
            self.state.runs[kind] = [(run.number, run.rows) for run in table.stored]
        if (manifest := codec.encode(self.state)) != self._saved:
            self._database.commit({MANIFEST: manifest}, durable=False)
            self._saved = manifest
        self.unsaved_rows, self.saved_at = 0, now_ms()

    async def merge(self, span: Span, erasures: Erasures, due: Choice = runs.due_to_merge) -> None:
        """Merges the stored runs that `due` picks from each table, and drops expired and erased rows."""
        async with self._merging:
            for kind, table in self._tables.items():
                if old := due(table.stored):
                    writer = self._writer()
                    self._writing = writer.number
                    for parts in self._scan(kind, old, Span(span.first), erasures):
                        rows = Visits.merge(parts)
                        writer.append(_last_of_each_key(rows) if kind == Kind.REFUSAL else rows)
                        await yield_to_loop()
                    table.stored = [*(run for run in table.stored if run not in old), writer.finish()]
                    self._writing = -1
                    self._dead_rows += sum(run.rows for run in old)
                    self.checkpoint(span, erasures)
            # Reclaiming is slow, so it waits until enough rows are dead.
            if self._dead_rows > max(DEAD_ROWS, sum(run.rows for run in self._stored()) // 4):
                self.reclaim()

    def reclaim(self) -> None:
        """Takes off the disk the runs that were merged away, and any that a crash left half written."""
        live = (run.number for run in [*self._scanning, *self._stored()] if isinstance(run, runs.StoredRun))
        runs.purge_all_but(self._database, {*live, self._writing})
        self._dead_rows = 0

    def flush(self) -> None:
        """Makes the last checkpoint survive a power failure. Workers skip this, as they can read their log again."""
        self._database.flush()

    def close(self) -> None:
        """Drops whatever came after the last checkpoint."""
        self._closed = True
        self._database.close()

    def _writer(self) -> runs.RunWriter:
        self.state.next_run += 1
        return runs.RunWriter(self._database, self.state.next_run - 1)

    def _stored(self) -> list[runs.StoredRun]:
        return [run for table in self._tables.values() for run in table.stored]

    def _scan(
        self, kind: Kind, of: Sequence[runs.Run], span: Span, erasures: Erasures, first: int = 0
    ) -> Iterator[list[Visits]]:
        for parts in runs.scan(of, first):
            yield [_visible(kind, part, span, erasures) for part in parts]
            if self._closed:
                raise UnavailableError("A partition is moving between workers: try again shortly.")


def _visible(kind: Kind, rows: Visits, span: Span, erasures: Erasures) -> Visits:
    rows = rows.within(span)
    if not erasures.version:
        return rows
    return rows.where(~erasures.cover(rows.other if kind == Kind.VISITOR else rows.key, rows.slot))


def _last_of_each_key(rows: Visits) -> Visits:
    starts, sizes = groups(rows.key)
    return rows[starts + sizes - 1]

"""One partition of the state. It is a function of its log up to `offset`, so it needs no fencing."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np

from geosim.scoring.arrays import Keys, Mask
from geosim.scoring.guards import Limits
from geosim.scoring.slots import Span
from geosim.scoring.visits import Visits
from geosim.streams.model import codec
from geosim.streams.model.frames import KEPT, Frame, Kind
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

_MANIFEST = b"manifest"


class Manifest(msgspec.Struct):
    """All of a shard but its pages. A checkpoint writes it as one record."""

    offset: int = 0
    """The next offset of the shard's log."""
    changed: int = 0
    """That offset, as it was after the last frame with new rows."""
    newest: int = 0
    ledger: Ledger = msgspec.field(default_factory=Ledger)
    retractions: dict[int, int] = {}
    """Refusals of held devices, with their slots, that the control log may not have yet."""
    runs: dict[int, list[tuple[int, int]]] = {}
    """Each kind's runs, as number and rows."""
    next_run: int = 0
    purged: tuple[int, int] = (0, 0)
    """The window's first slot and the erasures' version at the last merge of everything."""
    purged_at: int = 0
    census: Census = msgspec.field(default_factory=Census)


class Shard:
    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        saved = self._saved = self._database.record(_MANIFEST)
        self.state = codec.decode(saved, Manifest, f"The store in {path}") if saved else Manifest()
        self._tables = {
            kind: Table([runs.StoredRun(self._database, *run) for run in self.state.runs.get(kind, [])])
            for kind in KEPT
        }
        self._scanning: list[runs.Run] = []
        self._writing = -1
        self._closed = False
        self._merging = asyncio.Lock()
        self.reclaim()
        self.touched = TouchLog()
        self.unsaved_rows, self.saved_at = 0, now_ms()
        self.uncounted_rows = 0
        self._frames: list[tuple[Frame, int]] = []
        self._arrivals: list[tuple[Visits, Mask]] = []
        """Profile rows and refusals in their order, kept apart until the refusals among them are judged."""

    def apply(self, frame: Frame, offset: int) -> None:
        """Takes the frame at an offset of the shard's log, less any rows that it has had before."""
        self.state.offset = offset + 1
        replayed = self.state.ledger.advance(frame)
        if replayed < len(frame.kind):
            self._frames.append((frame, replayed))
            self.unsaved_rows += len(frame.kind) - replayed
            self.state.changed = self.state.offset

    def apply_pending(self, erasures: Erasures) -> None:
        """Brings the counters, `newest`, `touched` and `refusing` up to date."""
        if not self._frames:
            return
        rows, refusal = intake.take(self._frames, self.state.ledger, erasures)
        self._frames = []
        profiles, visitors = rows.pop(Kind.PROFILE), rows[Kind.VISITOR]
        self._arrivals.append((profiles, refusal))
        for kind, some in rows.items():
            self._tables[kind].add(some)
        self.uncounted_rows += len(profiles) + len(visitors)
        newest = profiles.slot.max(initial=0, where=~refusal), visitors.slot.max(initial=0)
        self.state.newest = max(self.state.newest, *map(int, newest))
        self.touched.add(Touched(profiles.key, visitors.key))

    @property
    def refusing(self) -> bool:
        """Whether a refusal has yet to be judged or to reach the control log."""
        return bool(self.state.retractions) or any(refusal.any() for _, refusal in self._arrivals)

    def settle(self, span: Span, erasures: Erasures) -> None:
        """Puts all rows in their tables. Judging refusals takes a read, so it is left until this is needed."""
        self.apply_pending(erasures)
        if not self._arrivals:
            return
        rows = Visits.join([rows for rows, _ in self._arrivals])
        refusal = np.concatenate([refusal for _, refusal in self._arrivals])
        self._arrivals = []
        if refusal.any():
            due = intake.earned(rows, refusal, lambda keys: self.read(Kind.PROFILE, keys, Span(span.first), erasures))
            for device, slot in zip(due.key.tolist(), due.slot.tolist(), strict=True):
                self.state.retractions[device] = max(slot, self.state.retractions.get(device, slot))
        self._tables[Kind.PROFILE].add(rows.where(~refusal))

    def read(self, kind: Kind, keys: Keys, span: Span, erasures: Erasures) -> list[Visits]:
        """The visible rows of sorted, distinct keys, in a folded part for each run."""
        self.settle(span, erasures)
        parts = (run.read(keys) for run in self._tables[kind].runs())
        return [_visible(kind, part, span, erasures) for part in parts if len(part)]

    @contextmanager
    def scan(self, kind: Kind, span: Span, erasures: Erasures) -> Iterator[Iterator[list[Visits]]]:
        """All visible rows as they are at the call, a range of keys at a time. Other work may go on between."""
        self.settle(span, erasures)
        scanned, stored = self._tables[kind].runs(), set(self._tables[kind].stored)
        self._scanning += scanned
        try:
            yield self._scan(kind, scanned, span, erasures)
        finally:
            for run in scanned:
                self._scanning.remove(run)
            if not self._closed and stored - set(self._tables[kind].stored):
                self.reclaim()  # A merge has replaced runs that this scan kept alive.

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
        self.settle(span, erasures)
        self.state.ledger.expire(span.first)
        for kind, table in self._tables.items():
            table.store(self._writer)
            self.state.runs[kind] = [(run.number, run.rows) for run in table.stored]
        if (manifest := codec.encode(self.state)) != self._saved:
            self._database.commit({_MANIFEST: manifest}, durable=False)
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
                        writer.append(Visits.merge(parts))
                        await yield_to_loop()
                    table.stored = [*(run for run in table.stored if run not in old), writer.finish()]
                    self._writing = -1
                    self._dead_rows += sum(run.rows for run in old)
                    self.checkpoint(span, erasures)
            # Reclaiming waits on the disk, so small runs share one go.
            if self._dead_rows > max(DEAD_ROWS, sum(run.rows for run in self._stored()) // 4):
                self.reclaim()

    def reclaim(self) -> None:
        """Takes off the disk the runs that were merged away, and any that a crash left half written."""
        live = (run.number for run in [*self._scanning, *self._stored()] if isinstance(run, runs.StoredRun))
        runs.purge_all_but(self._database, {*live, self._writing})
        self._dead_rows = 0

    def flush(self) -> None:
        """Makes the last checkpoint outlast a power cut. A worker need not: it would read its log again."""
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

    def _scan(self, kind: Kind, of: Sequence[runs.Run], span: Span, erasures: Erasures) -> Iterator[list[Visits]]:
        for parts in runs.scan(of):
            yield [_visible(kind, part, span, erasures) for part in parts]
            if self._closed:
                raise UnavailableError("A partition is moving between workers: try again shortly.")


def _visible(kind: Kind, rows: Visits, span: Span, erasures: Erasures) -> Visits:
    rows = rows.within(span)
    if not erasures.version:
        return rows
    return rows.where(~erasures.cover(rows.other if kind == Kind.VISITOR else rows.key, rows.slot))

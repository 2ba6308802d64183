"""What a shard knows of its sources (input partitions and files): how far it has got in each, and event counts."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np

from geosim.scoring.arrays import Column, Keys
from geosim.streams.model.frames import NO_EPOCH, Frame, Position
from geosim.streams.model.sightings import Verdict
from geosim.streams.store import sketches

MOST_EXCHANGES = 200
"""Exchange names come from the traffic, so the counters of one slot take only this many."""


def tally(by_exchange: dict[str, list[int]], names: list[str], exchange: Column, verdict: Column) -> None:
    """Adds events to counts by exchange and verdict."""
    for number, reason, count in _totals(exchange.astype(np.int64), verdict):
        _counts_of(by_exchange, names[number])[reason] += count


def _totals(label: Column, verdict: Column) -> Iterator[tuple[int, int, int]]:
    """Each label and verdict that occur together, and how often."""
    cells = np.bincount(label * len(Verdict) + verdict)
    for cell in cells.nonzero()[0].tolist():
        yield *divmod(cell, len(Verdict)), int(cells[cell])


def _counts_of(by_exchange: dict[str, list[int]], name: str) -> list[int]:
    has_room = name in by_exchange or len(by_exchange) < MOST_EXCHANGES
    return by_exchange.setdefault(name if has_room else "other", [0] * len(Verdict))


class Ledger(msgspec.Struct):
    marks: dict[str, Position] = {}
    """The next position that is expected from each source. Rows before it are replays."""
    epochs: dict[str, int] = {}
    """The leader epoch of the record before each mark."""
    skipped: dict[str, int] = {}
    """Offsets of a source that never came: Kafka dropped them before the wall read them."""
    truncated: dict[str, int] = {}
    """Offsets of a source that Kafka lost after they were read, and gave to other records."""
    counts: dict[int, dict[str, list[int]]] = {}
    """Events by slot of arrival, exchange and verdict."""
    senders: dict[int, dict[str, bytes]] = {}
    """A sketch of the devices and locations of accepted events, by slot of arrival and exchange."""
    finished: dict[int, list[str]] = {}
    """Fully loaded files, by slot of arrival. Their marks stay two more slots, in case a second loader sends one."""

    def advance(self, frame: Frame) -> int:
        """Moves the source's mark past a frame, and says how many of its first rows are a replay.

        When Kafka loses records, it gives their offsets to new ones, which have a later leader epoch.
        So frames are in order of epoch first, and only then of offset.
        """
        if frame.finished:
            self._finish(frame.finished, frame.arrived)
        source = frame.source
        mark, epoch = self.marks.get(source, frame.start), self.epochs.get(source, NO_EPOCH)
        if NO_EPOCH < frame.epoch < epoch:
            return len(frame.kind)
        if NO_EPOCH < epoch < frame.epoch and frame.start < mark:
            self.note_truncation(source, mark[0] - frame.start[0])
            mark = frame.start
        if frame.start[0] > mark[0]:
            self.skipped[source] = self.skipped.get(source, 0) + frame.start[0] - mark[0]
        if frame.end > mark or (frame.end == mark and frame.epoch != NO_EPOCH):
            self.epochs[source] = frame.epoch
        self.marks[source] = max(mark, frame.end)
        return frame.rows_before(mark)

    def _finish(self, sources: tuple[str, ...], arrived: int) -> None:
        self.finished.setdefault(arrived, []).extend(sources)
        for slot in [slot for slot in self.finished if slot < arrived - 1]:
            for source in self.finished.pop(slot):
                self.marks.pop(source, None)
                self.epochs.pop(source, None)

    def note_truncation(self, source: str, offsets: int) -> None:
        self.truncated[source] = self.truncated.get(source, 0) + offsets

    def count(self, label: Column, verdict: Column, labels: list[tuple[int, str]]) -> None:
        """Counts events. Each one's `label` is an index into `labels`, which has (slot of arrival, exchange) pairs."""
        for number, reason, count in _totals(label, verdict):
            arrived, name = labels[number]
            _counts_of(self.counts.setdefault(arrived, {}), name)[reason] += count

    def count_senders(self, label: Column, is_location: Column, keys: Keys, labels: list[tuple[int, str]]) -> None:
        """Labels are as for `count`."""
        for (arrived, name), new in zip(labels, sketches.of_rows(label, is_location, keys, len(labels)), strict=True):
            by_exchange = self.senders.setdefault(arrived, {})
            if name in by_exchange or len(by_exchange) < MOST_EXCHANGES:
                by_exchange[name] = sketches.merged([new, by_exchange.get(name, new)])

    def sender_totals(self) -> dict[str, tuple[float, float]]:
        """About how many devices and locations each exchange has sent."""
        found: dict[str, list[bytes]] = {}
        for by_exchange in self.senders.values():
            for name, sketch in by_exchange.items():
                found.setdefault(name, []).append(sketch)
        return {name: sketches.estimate(sketches.merged(parts)) for name, parts in found.items()}

    def expire(self, oldest: int) -> None:
        self.senders = {slot: senders for slot, senders in self.senders.items() if slot >= oldest}
        self.counts = {slot: counts for slot, counts in self.counts.items() if slot >= oldest}

    def totals(self) -> dict[str, dict[str, int]]:
        """Events by exchange and verdict."""
        totals: dict[str, Counter[str]] = {}
        labels = [verdict.label for verdict in Verdict]
        for by_exchange in self.counts.values():
            for name, counts in by_exchange.items():
                totals.setdefault(name, Counter()).update(dict(zip(labels, counts, strict=True)))
        return {name: dict(+counts) for name, counts in totals.items()}

"""What a shard knows of its sources: how far each has come, and what became of its events."""

from collections import Counter

import msgspec
import numpy as np

from geosim.scoring.arrays import Column
from geosim.streams.model.frames import Frame, Position
from geosim.streams.model.sightings import Verdict

MOST_EXCHANGES = 200
"""Exchange names come from the traffic, so the counters of one slot take only this many."""


def tally(by_exchange: dict[str, list[int]], names: list[str], exchange: Column, verdict: Column) -> None:
    """Adds events to counts by exchange and verdict."""
    cells = np.bincount(exchange.astype(np.int64) * len(Verdict) + verdict)
    for cell in cells.nonzero()[0].tolist():
        number, reason = divmod(cell, len(Verdict))
        name = names[number]
        if name not in by_exchange and len(by_exchange) >= MOST_EXCHANGES:
            name = "(other)"
        by_exchange.setdefault(name, [0] * len(Verdict))[reason] += int(cells[cell])


class Ledger(msgspec.Struct):
    marks: dict[str, Position] = {}
    skipped: dict[str, int] = {}
    """Offsets of a source that never came: Kafka dropped them before the wall read them."""
    counts: dict[int, dict[str, list[int]]] = {}
    """Events by slot of arrival, exchange and verdict."""

    def advance(self, frame: Frame) -> int:
        """Moves the source's mark past a frame, and says how many of its first rows are a replay."""
        mark = self.marks.get(frame.source, frame.start)
        if frame.start[0] > mark[0]:
            self.skipped[frame.source] = self.skipped.get(frame.source, 0) + frame.start[0] - mark[0]
        self.marks[frame.source] = max(mark, frame.end)
        return frame.rows_before(mark)

    def count(self, label: Column, verdict: Column, labels: list[tuple[int, str]]) -> None:
        """Each event's label is an index into slots of arrival with exchanges."""
        cells = np.bincount(label * len(Verdict) + verdict)
        for cell in cells.nonzero()[0].tolist():
            number, reason = divmod(cell, len(Verdict))
            arrived, name = labels[number]
            by_exchange = self.counts.setdefault(arrived, {})
            if name not in by_exchange and len(by_exchange) >= MOST_EXCHANGES:
                name = "other"
            by_exchange.setdefault(name, [0] * len(Verdict))[reason] += int(cells[cell])

    def expire(self, oldest: int) -> None:
        self.counts = {slot: counts for slot, counts in self.counts.items() if slot >= oldest}

    def totals(self) -> dict[str, dict[str, int]]:
        """Events by exchange and verdict."""
        totals: dict[str, Counter[str]] = {}
        labels = [verdict.label for verdict in Verdict]
        for by_exchange in self.counts.values():
            for name, counts in by_exchange.items():
                totals.setdefault(name, Counter()).update(dict(zip(labels, counts, strict=True)))
        return {name: dict(+counts) for name, counts in totals.items()}

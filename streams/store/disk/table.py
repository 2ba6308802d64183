"""The rows of one kind in one shard: new ones in memory, the rest in stored runs."""

from collections.abc import Callable

from geosim.scoring.visits import Visits
from geosim.streams.store.disk.runs import MemoryRun, Run, RunWriter, StoredRun, due_to_merge

FOLDED_FROM = 50_000
"""A larger batch is folded as it arrives. It has enough repeats, and fits the CPU cache, so the extra sort pays."""


class Table:
    def __init__(self, stored: list[StoredRun]) -> None:
        self.stored = stored
        self._sorted: list[MemoryRun] = []
        self._unsorted: list[Visits] = []

    def add(self, visits: Visits) -> None:
        if len(visits):
            self._unsorted.append(visits.folded() if len(visits) > FOLDED_FROM else visits)

    def runs(self) -> list[Run]:
        """Everything added so far. Small batches are sorted only here, so a table that nobody reads sorts little."""
        if self._unsorted:
            self._sorted.append(MemoryRun(Visits.join(self._unsorted).folded()))
            self._unsorted = []
            if merged := due_to_merge(self._sorted):
                self._sorted = [run for run in self._sorted if run not in merged]
                self._sorted.append(MemoryRun(Visits.merge([run.visits for run in merged])))
        return [*self.stored, *self._sorted]

    def store(self, new_writer: Callable[[], RunWriter]) -> None:
        """Moves the rows in memory to a new stored run."""
        if self._sorted or self._unsorted:
            writer = new_writer()
            writer.append(Visits.join([*(run.visits for run in self._sorted), *self._unsorted]).folded())
            self.stored.append(writer.finish())
            self._sorted, self._unsorted = [], []

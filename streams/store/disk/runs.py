"""Immutable sorted runs of rows, in memory and in RocksDB."""

import struct
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Protocol, TypeVar

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among, distinct, ranges
from geosim.scoring.visits import NO_VISITS, Visits
from geosim.streams.store.disk import pages
from geosim.streams.store.disk.database import Database

PAGES_AT_ONCE = 32
"""Scans, merges and reads decode about this many pages at a time, which bounds their memory."""
MOST_RUNS = 10
MOST_KEPT = 50_000
"""At most this many rows of a stored run, at 28 bytes each, stay in memory after a read."""
FEWEST_KEPT = 16

_LAST_KEY = 2**64 - 1
_INDEX_PAGE = 2**32 - 1


class Run(Protocol):
    @property
    def rows(self) -> int: ...

    @property
    def firsts(self) -> Keys:
        """The first key of each page."""

    def read(self, keys: Keys) -> Visits:
        """The rows of sorted, distinct keys."""

    def between(self, low: np.uint64, high: np.uint64) -> Visits:
        """The rows of a range of keys, both ends included."""


class MemoryRun:
    def __init__(self, visits: Visits) -> None:
        self.visits = visits
        self.rows = len(visits)
        self.firsts = visits.key[:: pages.PAGE_ROWS]

    def read(self, keys: Keys) -> Visits:
        low = self.visits.key.searchsorted(keys)
        sizes = self.visits.key.searchsorted(keys, "right") - low
        return self.visits[ranges(low, sizes)] if np.count_nonzero(sizes) else NO_VISITS

    def between(self, low: np.uint64, high: np.uint64) -> Visits:
        return self.visits[self.visits.key.searchsorted(low) : self.visits.key.searchsorted(high, "right")]


class StoredRun:
    """Pages under (run number, page number), and last an index of each page's first and last key."""

    def __init__(self, database: Database, number: int, rows: int) -> None:
        self._database = database
        self.number = number
        self.rows = rows
        [index] = database.pages([_key(number, _INDEX_PAGE)])
        self.firsts, self._lasts = np.frombuffer(index, "<u8").reshape(2, -1)
        self._asked, self._remembered = NO_KEYS, MemoryRun(NO_VISITS)

    def read(self, keys: Keys) -> Visits:
        """Scoring asks again and again for its seeds and their locations, so the rows of such reads are kept."""
        if not FEWEST_KEPT <= len(keys) <= MOST_KEPT // 8:
            return self._read(keys)
        if len(new := keys[~among(keys, self._asked)]):
            rows = Visits.join([self._remembered.visits, self._read(new)])
            self._remembered = MemoryRun(rows[rows.key.argsort(kind="stable")])
            self._asked = np.sort(np.concatenate([self._asked, new]), kind="stable")
        found = self._remembered.read(keys)
        if len(self._asked) + self._remembered.rows > MOST_KEPT:
            self._asked, self._remembered = NO_KEYS, MemoryRun(NO_VISITS)
        return found

    def _read(self, keys: Keys) -> Visits:
        if len(keys) < len(self.firsts):
            low, high = self._lasts.searchsorted(keys).tolist(), self.firsts.searchsorted(keys, "right").tolist()
            numbers = sorted({*chain.from_iterable(map(range, low, high))})
        else:
            numbers = np.flatnonzero(keys.searchsorted(self.firsts) < keys.searchsorted(self._lasts, "right")).tolist()
        if len(numbers) <= PAGES_AT_ONCE:
            return pages.unpack(self._pages(numbers), keys) if numbers else NO_VISITS
        found = []
        for at in range(0, len(numbers), PAGES_AT_ONCE):
            some = numbers[at : at + PAGES_AT_ONCE]
            wanted = keys[keys.searchsorted(self.firsts[some[0]]) : keys.searchsorted(self._lasts[some[-1]], "right")]
            found.append(pages.unpack(self._pages(some), wanted))
        return Visits.join(found)

    def between(self, low: np.uint64, high: np.uint64) -> Visits:
        numbers = range(self._lasts.searchsorted(low), self.firsts.searchsorted(high, "right"))
        return MemoryRun(pages.unpack(self._pages(numbers))).between(low, high) if numbers else NO_VISITS

    def all_pages(self) -> Iterator[bytes]:
        for number in range(len(self.firsts)):
            yield from self._pages([number])

    def _pages(self, numbers: Sequence[int]) -> list[bytes]:
        return self._database.pages([_key(self.number, page) for page in numbers])


class RunWriter:
    """Writes a run in pieces. It is no part of a table until a manifest names it."""

    def __init__(self, database: Database, number: int) -> None:
        self._database = database
        self.number = number
        self._rows = 0
        self._firsts: list[np.uint64] = []
        self._lasts: list[np.uint64] = []

    def append(self, visits: Visits) -> None:
        for start in range(0, len(visits), pages.PAGE_ROWS):
            self.append_page(pages.pack(visits[start : start + pages.PAGE_ROWS]))

    def append_page(self, page: bytes) -> None:
        self._database.put_pages([(_key(self.number, len(self._firsts)), page)])
        first, last, rows = pages.outline(page)
        self._firsts.append(first)
        self._lasts.append(last)
        self._rows += rows

    def finish(self) -> StoredRun:
        index = np.array([self._firsts, self._lasts], "<u8").tobytes()
        self._database.put_pages([(_key(self.number, _INDEX_PAGE), index)])
        return StoredRun(self._database, self.number, self._rows)


def scan(runs: Sequence[Run], low: int = 0) -> Iterator[list[Visits]]:
    """Each run's rows for one range of keys after another, from `low` on. No key is split between ranges."""
    firsts = np.sort(np.concatenate([NO_KEYS, *(run.firsts for run in runs)]))
    step = PAGES_AT_ONCE + 2 * len(runs)  # A range ends inside a page of every run.
    firsts = firsts[firsts >= np.uint64(low)]
    for high in distinct(np.append(firsts[step::step], np.uint64(_LAST_KEY))).tolist():
        yield [run.between(np.uint64(low), np.uint64(high)) for run in runs]
        low = high + 1


R = TypeVar("R", bound=Run)


def due_to_merge(runs: Sequence[R]) -> list[R]:
    """The runs to merge now, if any: four of like size. A row is then rewritten once as its table grows fourfold."""
    largest_first = sorted(runs, key=lambda run: -run.rows)
    sizes = [max(run.rows, pages.PAGE_ROWS) for run in largest_first]
    for at, size in enumerate(sizes):
        if sum(sizes[at + 1 :]) >= 2.5 * size:
            return largest_first[at:]
    return largest_first[-4:] if len(runs) > MOST_RUNS else []


def due_at_rest(runs: Sequence[R]) -> list[R]:
    """The runs to merge after a large load. One run stores each key once, so it is a quarter smaller and quicker."""
    rows = [run.rows for run in runs]
    return list(runs) if max(rows, default=0) < 0.8 * sum(rows) else due_to_merge(runs)


def purge_all_but(database: Database, keep: set[int]) -> None:
    """Takes every other run off the disk."""
    gaps: dict[int, tuple[int, int]] = {}
    number = 0
    while key := database.first_page_key(_key(number, 0)):
        found = struct.unpack(">QI", key)[0]
        number = found + 1
        if found not in keep:
            gap = sum(kept < found for kept in keep)
            gaps[gap] = (gaps.get(gap, (found,))[0], number)
    if gaps:
        database.purge_pages([(_key(first, 0), _key(end, 0)) for first, end in gaps.values()])


def _key(run: int, page: int) -> bytes:
    return struct.pack(">QI", run, page)

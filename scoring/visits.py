"""The one row shape, and what a timing makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import NO_KEYS, Ints, Keys, Mask, distinct, groups, heads, order, ranges, rough_order
from geosim.scoring.slots import AS_STORED, UNDATED, Span, period_of

_FEW = 1024
_ALWAYS = Span()


@dataclass(frozen=True, slots=True)
class Visits:
    """Counts per (key, other, slot). In profiles `key` is a device and `other` a location; in visitors, the reverse.

    Visits are "folded" when they are sorted by those three columns and hold each triple once, with its counts summed.
    """

    key: Keys
    other: Keys
    slot: NDArray[np.int32]
    count: Ints

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Visits":
        if isinstance(rows, np.ndarray) and rows.dtype != np.bool_:
            return Visits(self.key.take(rows), self.other.take(rows), self.slot.take(rows), self.count.take(rows))
        return Visits(self.key[rows], self.other[rows], self.slot[rows], self.count[rows])

    @property
    def columns(self) -> tuple[Keys, Keys, NDArray[np.int32], Ints]:
        return self.key, self.other, self.slot, self.count

    @staticmethod
    def join(parts: Sequence["Visits"]) -> "Visits":
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else NO_VISITS
        return Visits(*map(np.concatenate, zip(*(part.columns for part in parts), strict=True)))

    @staticmethod
    def merge(parts: Sequence["Visits"]) -> "Visits":
        """Folds parts that are each folded."""
        joined = Visits.join(parts)
        return joined.folded() if sum(len(part) > 0 for part in parts) > 1 else joined

    @staticmethod
    def under(timing: str, parts: Sequence["Visits"]) -> "Visits":
        """`timed` of their merge. Large parts shrink first, so that less is sorted."""
        if sum(map(len, parts)) < _FEW:
            return Visits.merge(parts).timed(timing)
        return Visits.merge([part.timed(timing) for part in parts if len(part)])

    def where(self, keep: Mask) -> "Visits":
        return self if np.count_nonzero(keep) == len(keep) else self[keep.nonzero()[0]]

    def within(self, span: Span) -> "Visits":
        return self if span == _ALWAYS else self.where((self.slot >= span.first) & (self.slot <= span.last))

    def folded(self) -> "Visits":
        if len(self) < _FEW:
            return self[order(self.key, self.other, self.slot)]._summed()
        # Keys are hashes, so their leading bits decide nearly all of the order, in one sort.
        by_prefix, prefix = rough_order(self.key, self.other, self.slot)
        rows = self[by_prefix]
        key, other, slot = rows.key, rows.other, rows.slot
        falls = (other[1:] < other[:-1]) | ((other[1:] == other[:-1]) & (slot[1:] < slot[:-1]))
        doubtful = distinct(prefix[1:][(key[1:] < key[:-1]) | ((key[1:] == key[:-1]) & falls)])
        if len(doubtful):
            starts = prefix.searchsorted(doubtful)
            some = ranges(starts, prefix.searchsorted(doubtful, "right") - starts)
            right = some[order(key[some], other[some], slot[some])]
            for column in rows.columns:
                column[some] = column[right]
        return rows._summed()

    def timed(self, timing: str) -> "Visits":
        """Folded visits with each slot replaced by its period under a timing, folded again.

        (location, period) is then the token that two devices must share.
        """
        if timing == AS_STORED:
            return self
        if timing == "any":
            return Visits(self.key, self.other, np.zeros(len(self), np.int32), self.count)._summed()
        dated = self.where(self.slot != UNDATED)
        if timing == "slot":
            return dated
        return Visits(dated.key, dated.other, period_of(dated.slot, timing), dated.count).folded()

    def degrees(self) -> "Visits":
        """How many others each key has in each slot, as counts with other = 0. Needs folded visits."""
        ones = np.ones(len(self), np.int64)
        return Visits(self.key, np.zeros_like(self.other), self.slot, ones).folded()

    def fanout(self) -> tuple[Keys, Ints]:
        """Each key, and how many others it has at any time. Needs folded visits."""
        keys = self.key[heads(self.key, self.other)]
        starts, sizes = groups(keys)
        return keys[starts], sizes

    def _summed(self) -> "Visits":
        starts = heads(self.key, self.other, self.slot).nonzero()[0]
        if len(starts) == len(self):
            return self
        if len(self) < _FEW:
            counts = np.add.reduceat(self.count, starts)
        else:  # On many short groups, this is four times as fast.
            counts = np.diff(self.count.cumsum().take(np.append(starts[1:], len(self)) - 1), prepend=0)
        return Visits(self.key.take(starts), self.other.take(starts), self.slot.take(starts), counts)


NO_VISITS = Visits(NO_KEYS, NO_KEYS, np.empty(0, np.int32), np.empty(0, np.int64))

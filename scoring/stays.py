"""Visits as `match` counts them: by the distinct slots in which a device was seen, however many requests it sent."""

from dataclasses import dataclass

import numpy as np

from geosim.scoring.arrays import Column, Floats, Ints, Keys, groups, order, ranges
from geosim.scoring.slots import UNDATED, period_of
from geosim.scoring.visits import Visits

_WORD_BITS = 64


@dataclass(frozen=True)
class SlotSets:
    """Numbered sets of slots, as bits. Each set takes only the 64-bit words from its first slot to its last."""

    first: Ints
    last: Ints
    """Each set's first and last slot. An empty set ends before it starts."""
    origin: Ints
    """Slot `s` of a set is in `words[origin + s // 64]`."""
    words: Keys

    @staticmethod
    def of(number: Ints, slot: Column, sets: int) -> "SlotSets":
        """Puts each dated slot in the set of that number. The numbers are sorted."""
        if not slot.all():
            number, slot = number[slot != UNDATED], slot[slot != UNDATED]
        first, last = np.zeros(sets, np.int64), np.full(sets, -1)
        starts, _ = groups(number)
        first[number[starts]] = np.minimum.reduceat(slot, starts)
        last[number[starts]] = np.maximum.reduceat(slot, starts)
        sizes = last // _WORD_BITS - first // _WORD_BITS + 1
        origin = sizes.cumsum() - sizes - first // _WORD_BITS
        words = np.zeros(sizes.sum(), np.uint64)
        bits = np.uint64(1) << (slot & _WORD_BITS - 1).astype(np.uint64)
        np.bitwise_or.at(words, origin.take(number) + slot // _WORD_BITS, bits)
        return SlotSets(first, last, origin, words)

    def common(self, numbers: Ints, other: "SlotSets", other_numbers: Ints) -> Floats:
        """For each pair of sets, how many slots are in both."""
        first = np.maximum(self.first.take(numbers), other.first.take(other_numbers))
        last = np.minimum(self.last.take(numbers), other.last.take(other_numbers))
        overlapping = (first <= last).nonzero()[0]
        first_word = first.take(overlapping) // _WORD_BITS
        sizes = last.take(overlapping) // _WORD_BITS - first_word + 1
        pair, word = overlapping.repeat(sizes), ranges(first_word, sizes)
        mine = self.words.take(self.origin.take(numbers.take(pair)) + word)
        theirs = other.words.take(other.origin.take(other_numbers.take(pair)) + word)
        return np.bincount(pair, np.bitwise_count(mine & theirs), len(numbers)).astype(np.float64, copy=False)


def slot_counts(sightings: Visits, timing: str) -> Visits:
    """`Visits.timed`, with each dated slot counted once. Undated visits cannot be told apart, so all of them count."""
    return Visits(*sightings.columns[:3], np.where(sightings.slot == UNDATED, sightings.count, 1)).timed(timing)


@dataclass(frozen=True)
class Stays:
    counts: Visits
    """As `slot_counts` gives them."""
    slots: SlotSets
    """A set for each row of `counts`."""

    @staticmethod
    def of(sightings: Visits, timing: str) -> "Stays":
        """From folded visits that still have their slots."""
        counts = slot_counts(sightings, timing)
        if timing == "any":
            _, sizes = groups(sightings.key, sightings.other)
        else:
            sightings = sightings.where(sightings.slot != UNDATED)
            sightings = sightings[order(sightings.key, sightings.other, period_of(sightings.slot, timing))]
            sizes = counts.count
        return Stays(counts, SlotSets.of(np.arange(len(counts)).repeat(sizes), sightings.slot, len(counts)))

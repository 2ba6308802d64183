"""Joins seeds to the visitors of their locations, which gives the (seed, neighbour) pairs.

A token is what two devices must share to be neighbours: a location, or under a timing a location in one period.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geosim.scoring.arrays import Column, Floats, Ints, Keys, Mask, among, find, groups, order, portions, ranges, ranks
from geosim.scoring.visits import Visits


@dataclass(frozen=True)
class Pairs:
    """The pairs of some consecutive seeds, in order of seed and then neighbour."""

    seeds: slice
    # A row for each pair.
    seed: Ints
    """Counted from the first of `seeds`."""
    seed_number: Ints
    neighbour_number: Ints
    shared: Ints
    # A row for each token that a pair shares.
    pair: Ints
    mine: Ints
    theirs: Ints
    """Rows of the links: the seed's token, and the neighbour's visit to it."""

    def total(self, column: Floats) -> Floats:
        """Sums over each pair's shared tokens."""
        return np.bincount(self.pair, column, len(self.seed)).astype(np.float64, copy=False)

    def where(self, keep: Mask) -> "Pairs":
        """Only some of the pairs."""
        kept, tokens = keep.nonzero()[0], keep.take(self.pair).nonzero()[0]
        shared = self.shared.take(kept)
        by_pair = self.seed.take(kept), self.seed_number.take(kept), self.neighbour_number.take(kept), shared
        by_token = np.arange(len(kept)).repeat(shared), self.mine.take(tokens), self.theirs.take(tokens)
        return Pairs(self.seeds, *by_pair, *by_token)


@dataclass(frozen=True)
class Links:
    # A row for each token of a seed that is not crowded, in order of seed.
    seed: Keys
    seed_number: Ints
    seed_count: Floats
    seed_row: Ints
    """Where the token was in the rows that these links were made from, as `visitor_row` is for a visitor."""
    popularity: Floats
    start: Ints
    size: Ints
    # A row for each visitor of a token, which `start` and `size` point into.
    visitor_number: Ints
    visitor_count: Floats
    visitor_row: Ints
    devices: Keys
    """The key that each visitor number stands for. The numbers sort as the keys do, in far fewer bits."""
    unlinked: Visits
    """The seeds' tokens at crowded locations."""

    @staticmethod
    def between(own: Visits, visitors: Visits, over_limit: Keys) -> "Links":
        visitor_row = np.arange(len(visitors))
        if visitors.slot.any():
            visitor_row = order(visitors.key, visitors.slot)
            visitors = visitors[visitor_row]
        starts, popularity = groups(visitors.key, visitors.slot)
        linked, token = find_tokens(own.other, own.slot, visitors.key[starts], visitors.slot[starts])
        mine = own.where(linked)

        # Over-limit visitors count in n_i, and then drop out.
        start, popularity = starts[token], popularity[token]
        end = start + popularity
        over = among(visitors.other, over_limit)
        if len(barred := over.nonzero()[0]):
            visitors, visitor_row = visitors.where(~over), visitor_row[~over]
            start, end = start - barred.searchsorted(start), end - barred.searchsorted(end)
        devices, numbers = ranks(np.concatenate([mine.key, visitors.other]))
        return Links(
            seed=mine.key,
            seed_number=numbers[: len(mine)],
            seed_count=mine.count.astype(np.float64),
            seed_row=linked.nonzero()[0],
            popularity=popularity.astype(np.float64),
            start=start,
            size=end - start,
            visitor_number=numbers[len(mine) :],
            visitor_count=visitors.count.astype(np.float64),
            visitor_row=visitor_row,
            devices=devices,
            unlinked=own.where(~linked),
        )

    def pairs(self, seeds: Keys, at_once: int) -> Iterator[Pairs]:
        """The pairs of all the seeds, about `at_once` shared tokens at a time."""
        seed = seeds.searchsorted(self.seed)
        for some in portions(np.bincount(seed, self.size, len(seeds)).astype(np.int64), at_once):
            rows = slice(*seed.searchsorted([some.start, some.stop]))
            yield self._pairs(some, rows, seed[rows] - some.start)

    def _pairs(self, seeds: slice, rows: slice, seed: Ints) -> Pairs:
        size = self.size[rows]
        mine = np.arange(rows.start, rows.stop).repeat(size)
        theirs = ranges(self.start[rows], size)
        seed, neighbour = seed.repeat(size), self.visitor_number.take(theirs)
        by_pair = order(seed, neighbour)
        by_pair = by_pair[(neighbour != self.seed_number[rows].repeat(size)).take(by_pair)]
        mine, theirs, seed, neighbour = (column.take(by_pair) for column in (mine, theirs, seed, neighbour))
        starts, shared = groups(seed, neighbour)
        pair = np.arange(len(starts)).repeat(shared)
        number = self.seed_number.take(mine.take(starts))
        return Pairs(seeds, seed.take(starts), number, neighbour.take(starts), shared, pair, mine, theirs)


def find_tokens(location: Keys, period: Column, locations: Keys, periods: Column) -> tuple[Mask, Ints]:
    """`find`, for tokens among sorted, distinct tokens."""
    if not (np.count_nonzero(period) or np.count_nonzero(periods)):
        return find(location, locations)
    number = ranks(np.concatenate([location, locations]))[1] << 32
    return find(number[: len(location)] | period, number[len(location) :] | periods)

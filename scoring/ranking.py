"""From scored pairs to each seed's ranked list."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Column, Floats, Ints, Keys, Mask, heads, order, ranges
from geosim.scoring.kinds import DeviceKinds

DECIMALS = 10
"""Strengths are rounded to this, so that the order of a floating-point sum cannot break a tie."""
_TRAILING_BITS = np.uint64(30)


@dataclass(frozen=True, slots=True)
class Ranking:
    """The lists of several seeds, one after another. `sizes` and `tied` have an entry for each seed."""

    sizes: Ints
    tied: Ints
    device: Keys
    strength: Floats
    shared: Ints
    kind: DeviceKinds

    @property
    def seed(self) -> Ints:
        """The number of each entry's seed."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    @property
    def strongest(self) -> Floats:
        """Each list's first strength, or -1 for an empty list."""
        return np.append(self.strength, -1)[np.where(self.sizes > 0, self.sizes.cumsum() - self.sizes, -1)]

    def heads(self, keep: Mask) -> "Ranking":
        """Only the first entries of each list. `keep` must not split a tie, so a shortened list has a `tied` of 0."""
        if keep.all():
            return self
        sizes = np.bincount(self.seed[keep], minlength=len(self.sizes))
        tied = np.where(sizes == self.sizes, self.tied, 0)
        return Ranking(sizes, tied, self.device[keep], self.strength[keep], self.shared[keep], self.kind[keep])

    @staticmethod
    def join(parts: Sequence["Ranking"]) -> "Ranking":
        if len(parts) == 1:
            return parts[0]
        none = np.empty(0, np.int64)
        return Ranking(
            np.concatenate([none, *(part.sizes for part in parts)]),
            np.concatenate([none, *(part.tied for part in parts)]),
            np.concatenate([NO_KEYS, *(part.device for part in parts)]),
            np.concatenate([np.empty(0), *(part.strength for part in parts)]),
            np.concatenate([none, *(part.shared for part in parts)]),
            np.concatenate([np.empty(0, np.uint8), *(part.kind for part in parts)]),
        )


def rank(seeds: int, seed: Ints, device: Column, strength: Floats, freq_min: Ints, shared: Ints, top: int) -> Ranking:
    """Orders pairs by strength, then `freq_min`, then key, and keeps `top` a seed (0 keeps all).

    The pairs come sorted by seed, which is a number below `seeds`, and then by device. Kinds are left for the caller.
    """
    strength = strength.round(DECIMALS)
    # The bits of non-negative floats sort as the floats do. The leading ones nearly always suffice, and save a sort.
    weakness, rarity = ~strength.view(np.uint64), freq_min.max(initial=0) - freq_min
    ordered = strength.take(ranked := order(seed, weakness >> _TRAILING_BITS, rarity))
    if ((ordered[1:] > ordered[:-1]) & (seed[1:] == seed[:-1])).any():
        ordered = strength.take(ranked := order(seed, weakness, rarity))
    found = np.bincount(seed, minlength=seeds)
    starts = found.cumsum() - found
    sizes = np.minimum(found, top) if top else found
    kept = ranked[ranges(starts, sizes)]

    tied = np.zeros(seeds, np.int64)
    if len(kept) < len(seed):
        # The pairs that tie with a list's last entry run up to the next change of seed or strength.
        changes, has_more = heads(seed, ordered).nonzero()[0], found > sizes
        ends = (starts + sizes)[has_more]
        tied[has_more] = np.append(changes, len(seed))[changes.searchsorted(ends)] - ends
    return Ranking(sizes, tied, device[kept], strength[kept], shared[kept], np.zeros(len(kept), np.uint8))

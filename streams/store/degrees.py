"""A histogram of degrees (locations per device, or devices per location), which each recount collects."""

from itertools import zip_longest

import msgspec
import numpy as np

from geosim.scoring.arrays import Keys, heads

HIGHEST = 10


class Degrees(msgspec.Struct):
    bins: list[int] = []
    """How many keys have 1, 2 to 3, 4 to 7, ... partners."""
    highest: list[tuple[int, int]] = []
    """The highest degrees, each with its key."""

    def add(self, keys: Keys) -> None:
        """Takes sorted keys that it has not had before, each once for each of its partners."""
        starts = heads(keys).nonzero()[0]
        degrees = np.diff(starts, append=len(keys))
        bins = np.bincount(np.frexp(degrees)[1] - 1).tolist()
        self.bins = [sum(pair) for pair in zip_longest(self.bins, bins, fillvalue=0)]
        rivals = (degrees > (self.highest[-1][0] if len(self.highest) == HIGHEST else 0)).nonzero()[0]
        top = rivals[degrees[rivals].argsort()[-HIGHEST:]]
        found = zip(degrees[top].tolist(), keys[starts[top]].tolist(), strict=True)
        self.highest = sorted([*self.highest, *found], reverse=True)[:HIGHEST]

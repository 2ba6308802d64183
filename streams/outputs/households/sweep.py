"""A walk through the devices of some partitions, in order of key, that goes round and round."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys
from geosim.streams.model.frames import first_keys
from geosim.streams.store.graph import ShardedGraph

_ALL_KEYS = 2**64


class Page(NamedTuple):
    first: int
    last: int
    """It covers these keys and all between."""
    devices: Keys

    def within(self, keys: Keys) -> Keys:
        """Those of some sorted keys that it covers."""
        return keys[keys.searchsorted(np.uint64(self.first)) : keys.searchsorted(np.uint64(self.last), "right")]


class Sweep:
    def __init__(self, owned: Sequence[int], partitions: int) -> None:
        bounds = [*first_keys(partitions).tolist(), _ALL_KEYS]
        self._ranges = [range(bounds[number], bounds[number + 1]) for number in sorted(owned)]
        self._position = self._keys_left = 0

    @property
    def is_done(self) -> bool:
        return self._keys_left <= 0

    def extend(self) -> None:
        """Asks for a whole round from where it stands, so that no device waits longer than any other."""
        self._keys_left = sum(keys.stop - keys.start for keys in self._ranges)

    async def next_page(self, graph: ShardedGraph, most: int) -> Page:
        """It gives the same range again until the page is finished."""
        keys = next((keys for keys in self._ranges if self._position < keys.stop), self._ranges[0])
        first, stop = self._position if self._position in keys else keys.start, keys.stop
        listed = Page(first, stop - 1, NO_KEYS).within(await graph.devices_from(first, most + 1))
        return Page(first, int(listed[most]) - 1 if len(listed) > most else stop - 1, listed[:most])

    def finish(self, page: Page) -> None:
        self._position = page.last + 1
        self._keys_left -= self._position - page.first

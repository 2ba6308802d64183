"""The keys that got rows lately, so that only their seeds are scored again."""

import secrets
from collections import deque
from itertools import islice
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys

MOST_KEYS = 50_000


class Touched(NamedTuple):
    devices: Keys
    locations: Keys


class TouchLog:
    def __init__(self) -> None:
        # A random start makes every cursor from another owner or an earlier run unknown.
        self.cursor = secrets.randbits(62)
        self._entries: deque[Touched] = deque()
        self._keys = 0

    def add(self, touched: Touched) -> None:
        self.cursor += 1
        self._entries.append(touched)
        self._keys += sum(map(len, touched))
        while self._keys > MOST_KEYS:
            self._keys -= sum(map(len, self._entries.popleft()))

    def since(self, cursor: int) -> Touched | None:
        """None if the cursor is unknown or too old, and then anything may have been touched."""
        if not 0 <= self.cursor - cursor <= len(self._entries):
            return None
        return join(list(islice(reversed(self._entries), self.cursor - cursor)))


def join(parts: list[Touched]) -> Touched:
    return Touched(*map(np.concatenate, zip((NO_KEYS, NO_KEYS), *parts, strict=True)))

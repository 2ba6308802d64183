"""The rule for a device's own refusal, which stores, studies, places and resolved exports all apply.

A refusal takes back every sighting of its device up to and including its own two-hour slot. The order
in which the two are read never matters, and a later sighting counts again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import NO_KEYS, Column, Keys, Mask, groups, order
from geosim.scoring.key_set import KeySet

NEVER = -1
"""The last refusing slot of a device that has not refused."""

_LEVEL_RATIO = 16
_SMALLEST_LEVEL = 4096


class _Level(NamedTuple):
    devices: KeySet
    slots: NDArray[np.int32]

    @staticmethod
    def of(device: Keys, slot: Column) -> "_Level":
        by_device = order(device)
        starts, _ = groups(device[by_device])
        return _Level(KeySet(device[by_device[starts]]), np.maximum.reduceat(slot[by_device], starts).astype(np.int32))


class Refusals:
    """Each device's last refusing slot. It never changes: `extended` and `since` give a new one.

    New refusals go into a small level that is merged into the larger ones as it grows, so adding a few is cheap.
    """

    def __init__(self, levels: tuple[_Level, ...] = ()) -> None:
        self._levels = levels
        """Oldest and largest first. A device's slot in a later level is later."""

    def __bool__(self) -> bool:
        return bool(self._levels)

    def __len__(self) -> int:
        repeated = sum(
            int((Refusals(self._levels[:at]).last_slots(level.devices.keys) != NEVER).sum())
            for at, level in enumerate(self._levels)
            if at
        )
        return sum(len(level.slots) for level in self._levels) - repeated

    def last_slots(self, device: Keys) -> NDArray[np.int32]:
        last = np.full(len(device), NEVER, np.int32)
        for level in self._levels:
            rows, at = level.devices.find(device)
            last[rows] = level.slots[at]
        return last

    def cover(self, device: Keys, slot: Column) -> Mask:
        """True for the sightings that a refusal takes back."""
        covered: Mask = slot <= self.last_slots(device)
        return covered

    def extended(self, device: Keys, slot: Column) -> "Refusals":
        """With more refusals, which may come in any order and repeat."""
        is_new = ~self.cover(device, slot)
        if not is_new.any():
            return self
        device, slot, levels = device[is_new], slot[is_new], list(self._levels)
        while levels and len(levels[-1].slots) < max(_SMALLEST_LEVEL, _LEVEL_RATIO * len(device)):
            merged = levels.pop()
            device, slot = np.concatenate([merged.devices.keys, device]), np.concatenate([merged.slots, slot])
        return Refusals((*levels, _Level.of(device, slot)))

    def since(self, first_slot: int) -> "Refusals":
        """Without the refusals from before a slot."""
        if all(level.slots.min() >= first_slot for level in self._levels):
            return self
        device = np.concatenate([NO_KEYS, *(level.devices.keys for level in self._levels)])
        slot = np.concatenate([level.slots for level in self._levels])
        return Refusals().extended(device[slot >= first_slot], slot[slot >= first_slot])

"""Which devices are erased, and up to which slot."""

from collections.abc import Mapping

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Column, Keys, Mask, find, groups, order
from geosim.scoring.slots import LAST_SLOT
from geosim.streams.model.sightings import Verdict


class Erasures:
    """Reads filter by these, and merges drop what they cover."""

    def __init__(self, devices: Keys = NO_KEYS, until: Column = NO_KEYS) -> None:
        """The devices are sorted and distinct."""
        self._devices, self._until = devices, until.astype(np.int64)
        self.version = int(self._until.sum()) + len(devices)
        """Erasures only grow, so this does, and it is equal on workers that have read the same ones."""
        self.forgotten: Keys = self._devices[self._until == LAST_SLOT]
        # Nearly every row is of another device, which one look-up by the key's top bits shows.
        self._shift = np.uint64(64 - (len(devices) * 16).bit_length() - 1)
        self._possible = np.zeros(1 << 64 - int(self._shift), np.bool_)
        self._possible[self._devices >> self._shift] = True

    def __len__(self) -> int:
        return len(self._devices)

    def extended(self, until: Mapping[int, int]) -> "Erasures":
        devices = np.concatenate([self._devices, np.fromiter(until, np.uint64)])
        slots = np.concatenate([self._until, np.fromiter(until.values(), np.int64)])
        by_device = order(devices)
        starts, _ = groups(devices[by_device])
        return Erasures(devices[by_device[starts]], np.maximum.reduceat(slots[by_device], starts))

    def cover(self, device: Keys, slot: Column) -> Mask:
        covered = np.zeros(len(device), np.bool_)
        if len(self._devices):
            rows = self._possible[(device >> self._shift).view(np.int64)].nonzero()[0]
            found, at = find(device[rows], self._devices)
            covered[rows[found]] = slot[rows[found]] <= self._until[at]
        return covered

    def missing(self, until: Mapping[int, int]) -> dict[int, int]:
        """Those of some erasures that go beyond these."""
        covered = self.cover(np.fromiter(until, np.uint64), np.fromiter(until.values(), np.int64))
        return {device: slot for (device, slot), done in zip(until.items(), covered, strict=True) if not done}

    def verdicts(self, device: Keys, slot: Column, oldest: Column | int) -> Column:
        """The last word on sightings that the wall accepted."""
        verdict = np.zeros(len(device), np.uint8)
        verdict[self.cover(device, slot)] = Verdict.FORGOTTEN
        verdict[slot < oldest] = Verdict.LATE
        return verdict

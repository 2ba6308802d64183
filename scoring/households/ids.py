"""Ids that last. Each id goes to the group that has most of its holders, and a group with several keeps the oldest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Ints, Keys, Mask, among, find, groups, heads, order
from geosim.scoring.households.grouping import Groups
from geosim.scoring.kinds import DeviceKinds

Cipher = Callable[[bytes], Keys]
"""Makes a key of each 16 bytes, under a secret."""


class Households(NamedTuple):
    """A row for each device, in the order of their keys."""

    device: Keys = NO_KEYS
    household: Keys = NO_KEYS
    created: Ints = np.empty(0, np.int64)
    """When the id was made, in epoch milliseconds."""
    kind: DeviceKinds = np.empty(0, np.uint8)

    @staticmethod
    def join(parts: Sequence["Households"]) -> "Households":
        return Households(*map(np.concatenate, zip(Households(), *parts, strict=True)))

    def take(self, rows: Ints | Mask | slice) -> "Households":
        return Households._make(column[rows] for column in self)

    def of(self, devices: Keys) -> "Households":
        """The rows of those devices that are in the table, in the devices' order."""
        return self.take(find(devices, self.device)[1])


class Moves(NamedTuple):
    """A row for each device whose id has changed."""

    device: Keys
    old: Keys
    new: Keys
    merged: Mask
    """True where the old id has ended, and false where it goes on with other devices."""

    def of(self, devices: Keys) -> "Moves":
        """The moves of some sorted devices."""
        return Moves._make(column[among(self.device, devices)] for column in self)

    def between_households(self) -> list[tuple[int, int, bool]]:
        """Each merge or split once: the old id, the new one, and `merged`."""
        return sorted(set(zip(self.old.tolist(), self.new.tolist(), self.merged.tolist(), strict=True)))


def carry_ids(found: Groups, known: Households, cipher: Cipher, now_ms: int) -> tuple[Households, Moves]:
    """Gives groups their ids, and leaves kinds unknown.

    Every device that shares a known id with a member must be in `found` too, unless it has left the window.
    """
    is_known, rows = find(found.device, known.device)
    held, holder_group = known.take(rows), found.group[is_known]
    heir, heir_id, heir_created = _heirs(held, holder_group)

    household, created = np.zeros(len(found.device), np.uint64), np.zeros(len(found.device), np.int64)
    household[heir], created[heir] = heir_id, heir_created
    is_new = found.group == np.arange(len(found.group))
    is_new[heir] = False
    former = np.zeros(len(found.device), np.uint64)
    former[is_known] = held.household
    household[is_new] = _new_ids(found, former, is_new, cipher)
    created[is_new] = max(now_ms, int(held.created.max(initial=-1)) + 1)  # A clock may have gone back.

    result = Households(found.device, household[found.group], created[found.group], np.zeros(len(former), np.uint8))
    moved = is_known & (result.household != former)
    return result, Moves(result.device[moved], former[moved], result.household[moved], ~among(former[moved], heir_id))


def _heirs(held: Households, group: Ints) -> tuple[Ints, Keys, Ints]:
    """The groups that keep an id, with the id and its time, in the order of the ids."""
    by_part = order(held.household, group)
    starts, sizes = groups(held.household[by_part], group[by_part])
    old, group = held.household[by_part[starts]], group[by_part[starts]]
    first_part, _ = groups(old)
    created = np.minimum.reduceat(held.created[by_part], starts[first_part])
    smallness = sizes.max(initial=0) - sizes
    largest = order(heads(old).cumsum(), smallness)[first_part]
    old, group, smallness = old[largest], group[largest], smallness[largest]
    by_age = order(group, created, smallness)
    oldest = np.sort(by_age[heads(group[by_age])])
    return group[oldest], old[oldest], created[oldest]


def _new_ids(found: Groups, former: Keys, is_new: Mask, cipher: Cipher) -> Keys:
    """Workers that find the same new group give it the same id. If they regroup later, they get another."""
    members, history = np.zeros((2, len(former)), np.uint64)
    np.add.at(members, found.group, found.device)
    np.add.at(history, found.group, former + found.first_seen.astype(np.uint64))
    return cipher(np.stack([members[is_new], history[is_new]], axis=1).astype("<u8", copy=False).tobytes())

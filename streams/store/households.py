"""The household that each device was last given. It is kept so that ids stay the same from one grouping to the next."""

from collections.abc import Awaitable, Callable, Iterable

import msgspec
import numpy as np

from geosim.scoring.arrays import NO_KEYS, Column, Keys, find
from geosim.scoring.households.ids import Households
from geosim.scoring.key_set import KeySet


class HouseholdRead(msgspec.Struct, kw_only=True):
    """Asks for the rows of some devices, of some households, or of a page. Keys are sorted and distinct."""

    devices: Keys = msgspec.field(default_factory=lambda: NO_KEYS)
    households: Keys = msgspec.field(default_factory=lambda: NO_KEYS)
    first: int = 0
    most: int = 0
    """A page has up to `most` devices, starting at the key `first`."""
    outdated: bool = False
    """The asker has found that the devices' ids must change, so their owners should regroup them soon."""


HouseholdReader = Callable[[HouseholdRead], Awaitable[Households]]
"""Answers for all partitions, or raises `UnavailableError`."""


def select(table: Households, read: HouseholdRead) -> Households:
    if read.most:
        start = int(table.device.searchsorted(np.uint64(read.first)))
        return table.take(slice(start, start + read.most))
    if len(read.households):
        return table.take(KeySet(read.households).find(table.household)[0])
    return table.of(read.devices)


def updated(table: Households, rows: Households, gone: Keys) -> Households:
    """The table with these rows in the place of any for their devices, and without the devices that have gone."""
    replaced = find(np.concatenate([rows.device, gone]), table.device)[1]
    if len(replaced):
        table = Households._make(np.delete(column, replaced) for column in table)
    places = table.device.searchsorted(rows.device)
    columns: Iterable[tuple[Column, Column]] = zip(table, rows, strict=True)
    return Households._make(np.insert(old, places, new) for old, new in columns)

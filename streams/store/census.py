"""The recount. A shard appends rows without looking up their keys, so its totals and guards come from a scan."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among
from geosim.scoring.guards import Limits
from geosim.scoring.slots import Span
from geosim.scoring.visits import Visits
from geosim.streams.runtime.tasks import yield_to_loop
from geosim.streams.store.degrees import Degrees


class Stamp(NamedTuple):
    """Everything that a shard's answers depend on. Equal stamps mean equal answers."""

    changed: int
    erasures: int
    span: Span
    limits: Limits


class Census(msgspec.Struct, frozen=True):
    """What the last recount of a shard found."""

    stamp: Stamp | None = None
    devices: int = 0
    locations: int = 0
    edges: int = 0
    visits: int = 0
    crowded: Keys = msgspec.field(default_factory=lambda: NO_KEYS)
    over_limit: Keys = msgspec.field(default_factory=lambda: NO_KEYS)
    device_degrees: Degrees = msgspec.field(default_factory=Degrees)
    location_degrees: Degrees = msgspec.field(default_factory=Degrees)


async def recount(stamp: Stamp, profiles: Iterable[list[Visits]], visitors: Iterable[list[Visits]]) -> Census:
    """Counts two scans of the visible rows, and lets other tasks run after each range of keys."""
    edges = visits = 0
    devices, locations = Degrees(), Degrees()
    crowded, over_limit = [NO_KEYS], [NO_KEYS]
    for parts in profiles:
        pairs = Visits.under("any", parts)
        devices.add(pairs.key)
        edges += len(pairs)
        visits += int(pairs.count.sum())
        if len(suspects := stamp.limits.suspects(pairs)):
            by_slot = Visits.merge([part.where(among(part.key, suspects)) for part in parts])
            over_limit.append(stamp.limits.over_limit(by_slot))
        await yield_to_loop()
    for parts in visitors:
        pairs = Visits.under("any", parts)
        locations.add(pairs.key)
        crowded.append(stamp.limits.crowded(pairs))
        await yield_to_loop()
    guarded = np.concatenate(crowded), np.concatenate(over_limit)
    return Census(stamp, sum(devices.bins), sum(locations.bins), edges, visits, *guarded, devices, locations)

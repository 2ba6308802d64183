"""One shard's part in each read of `streams.store.graph`."""

import asyncio
from collections.abc import Callable

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among, distinct, heads
from geosim.scoring.guards import Limits
from geosim.scoring.households.nearby import home_visitors
from geosim.scoring.places.flows import origin_flows
from geosim.scoring.visits import Visits
from geosim.streams.runtime.tasks import yield_to_loop
from geosim.streams.store.erasures import Erasures
from geosim.streams.store.graph import Read
from geosim.streams.store.shard import Shard

_QUICK_KEYS = 100
_LOCATIONS_AT_ONCE = 10_000


async def answer(shard: Shard, read: Read, keys: Keys, erasures: Erasures, limits: Limits) -> Visits:
    async def scanned(pick: Callable[[list[Visits]], Visits]) -> Visits:
        found = []
        with shard.scan(read.kind, read.span, erasures) as scan:
            for parts in scan:
                found.append(pick(parts))
                await yield_to_loop()
        return Visits.join(found)

    if read.question == "devices":
        return await _devices_from(shard, read, int(keys[0]), erasures)
    if read.question == "holders":
        return await scanned(lambda parts: Visits.under("any", [part.where(among(part.other, keys)) for part in parts]))
    if read.question == "city_flows":
        return (await scanned(lambda parts: _flows(Visits.under("any", parts), read.min_visits))).folded()

    if read.question == "home_visitors":
        return await _home_visitors(shard, read, keys[~among(keys, shard.state.census.crowded)], erasures, limits)
    if read.question == "visitors":
        keys = keys[~among(keys, shard.state.census.crowded)]
    parts = shard.read(read.kind, keys, read.span, erasures)
    rows = Visits.merge(parts) if read.question == "history" else Visits.under(read.timing, parts)
    if read.question == "popularity":
        rows = rows.degrees()
    elif read.question == "visitors" and sum(map(len, parts)) > limits.location_devices:
        # A location may have grown crowded since the recount.
        crowded = limits.crowded(rows if read.timing == "any" else Visits.under("any", parts))
        rows = rows.where(~among(rows.key, crowded))
    if len(keys) > _QUICK_KEYS:
        await asyncio.sleep(0)
    return rows


async def _home_visitors(shard: Shard, read: Read, locations: Keys, erasures: Erasures, limits: Limits) -> Visits:
    """Reads some locations at a time to bound memory: gateways have most of the rows, and all of those are dropped."""
    found = []
    for start in range(0, len(locations), _LOCATIONS_AT_ONCE):
        parts = shard.read(read.kind, locations[start : start + _LOCATIONS_AT_ONCE], read.span, erasures)
        found.append(home_visitors(Visits.merge(parts), limits.location_devices))
        await yield_to_loop()
    return Visits.join(found)


async def _devices_from(shard: Shard, read: Read, first: int, erasures: Erasures) -> Visits:
    """A row for each device, with nothing but its key."""
    found, count = [NO_KEYS], 0
    with shard.scan(read.kind, read.span, erasures, first) as scan:
        for parts in scan:
            found.append(distinct(np.concatenate([NO_KEYS, *(part.key[heads(part.key)] for part in parts)])))
            if (count := count + len(found[-1])) >= read.most:
                break
            await yield_to_loop()
    devices = np.concatenate(found)[: read.most]
    return Visits(devices, np.zeros_like(devices), np.zeros(len(devices), np.int32), np.ones(len(devices), np.int64))


def _flows(visits: Visits, min_visits: int) -> Visits:
    """Records in slot 0, and devices in slot 1."""
    records, devices = origin_flows(visits, min_visits)
    return Visits.join([records, Visits(devices.key, devices.other, devices.slot + 1, devices.count)])

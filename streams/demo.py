"""Generated bid requests through the embedded engine."""

from collections.abc import Iterator
from typing import NamedTuple

from scoring.slots import SLOT_MS
from streams import frames
from streams.answers import Update
from streams.embedded import Engine
from streams.store import Store, finish
from streams.traffic import REQUESTS_A_DEVICE, VENDOR, Traffic
from streams.wall.settings import WallSettings
from streams.wall.wall import Wall

CAMPAIGN = "demo"
STEPS = 100


class _Record(NamedTuple):
    offset: int
    timestamp: int
    value: bytes
    headers: tuple[()] = ()


class Step(NamedTuple):
    traffic_ms: int
    requests: int
    updates: list[Update]


def play(engine: Engine, devices: int, seeds: int) -> Iterator[Step]:
    """Nine days of traffic in about `STEPS` steps, each with the updates that a cluster would publish."""
    traffic = Traffic(devices, consent=0.2, dirty=0.05)
    wall = Wall(engine.secret, WallSettings(tcf_vendor=VENDOR))
    Store(engine).seed(CAMPAIGN, traffic.device_ids(seeds))
    start, now = 0, engine.clock()
    for batch in traffic.batches(int(devices * REQUESTS_A_DEVICE / STEPS) + 1):
        records = [_Record(offset, now, request) for offset, request in enumerate(batch.requests(), start)]
        sightings, end = wall.records(records), start + len(records)
        times = {"arrived": now // SLOT_MS, "oldest": engine.oldest(sightings)}
        finish(engine.deliver(frames.cut(sightings, CAMPAIGN, start, end, shards=engine.settings.partitions, **times)))
        start = end
        yield Step(batch.ts[-1], end, [change.update for change in finish(engine.updates()) if change.update])

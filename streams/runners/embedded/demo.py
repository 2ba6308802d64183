"""Generated bid requests through the embedded engine."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from geosim.scoring.slots import SLOT_MS
from geosim.streams.analysis.traffic import BID_STREAM, VENDOR, Homes, Traffic
from geosim.streams.model import calls, frames
from geosim.streams.model.answers import Update
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.outputs.neighbours import NeighbourLists
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.service import dispatch
from geosim.streams.wall.reading.reader import Records
from geosim.streams.wall.wall import Wall

CAMPAIGN = "demo"
CUSTOMERS = 2_000
HEAD_START, HEAD_START_STEPS = 0.4, 20
"""This share of the traffic goes in at full speed, so that there is a network to explore at once."""
CHECKPOINT_STEPS = 30


class Step(NamedTuple):
    traffic_ms: int
    updates: list[Update]


class Demo:
    """Nine days of traffic."""

    def __init__(self, engine: Engine, devices: int, seeds: int) -> None:
        self._engine = engine
        self._traffic = Traffic(devices, homes=Homes(sessions_a_day=0.5), mix=BID_STREAM, consent=0.2, dirty=0.05)
        self._requests = self._traffic.expected_requests
        self._seeds = seeds
        self._offset = 0
        settings = WallSettings(tcf_vendor=VENDOR, cities=True)
        engine.admit(settings)
        self._wall = Wall(engine.secret, settings)

    def customers(self) -> str:
        """A list as a shop might export it, with a repeated row and an opted-out one for the receipt to find."""
        ids = self._traffic.device_ids(self._seeds + CUSTOMERS)[-CUSTOMERS:]
        rows = [*ids, ids[0].upper(), "00000000-0000-0000-0000-000000000000"]
        return "".join(["customer,device_id\n", *(f"C{number:05},{one}\n" for number, one in enumerate(rows, 1))])

    async def play(self, seconds: float, lock: asyncio.Lock) -> AsyncIterator[Step]:
        """About a step a second, each with the updates that a cluster would publish."""
        engine, rushed = self._engine, int(self._requests * HEAD_START)
        async with lock:
            await dispatch.answer(engine, calls.SeedCampaign(CAMPAIGN, self._traffic.device_ids(self._seeds)))
        steps = max(int(seconds), HEAD_START_STEPS)
        sizes = rushed // HEAD_START_STEPS + 1, (self._requests - rushed) // steps + 1
        due = time.monotonic()
        for number, (traffic_ms, requests) in enumerate(self._steps(rushed, *sizes)):
            async with lock:
                await self._deliver(requests)
                if number % CHECKPOINT_STEPS == 0:
                    await engine.write([])
                changes = (await engine.publish())[NeighbourLists.name]
            yield Step(traffic_ms, [change.value for change in changes if change.value])
            share = len(requests) / (self._requests - rushed)
            due = due + seconds * share if number >= HEAD_START_STEPS else time.monotonic() + min(0.05, seconds)
            await asyncio.sleep(due - time.monotonic())

    def _steps(self, rushed: int, large: int, small: int) -> Iterator[tuple[int, list[bytes]]]:
        """Each step's time in the traffic, and its requests."""
        for batch in self._traffic.batches(large):
            requests, size = batch.requests(), large if self._offset < rushed else small
            for start in range(0, len(requests), size):
                yield batch.ts[start], requests[start : start + size]

    async def _deliver(self, requests: list[bytes]) -> None:
        engine, start, now = self._engine, self._offset, self._engine.clock()
        sightings, self._offset = self._wall.records([Records.of(requests, start, now)]), start + len(requests)
        engine.meter.judged(sightings, now)
        times = {"arrived": now // SLOT_MS, "oldest": engine.oldest(sightings)}
        shards = engine.settings.partitions
        await engine.deliver(frames.to_frames(sightings, CAMPAIGN, start, self._offset, shards=shards, **times))

"""The central test: seeded random histories through the engine, against dictionaries."""

import itertools
import json
import random

import msgspec
import pytest

from geosim.scoring import network
from geosim.streams.model import frames
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.outputs import neighbours as scorer
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runners.embedded.store import Store
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.store import shard, shards
from geosim.streams.store.disk import pages, runs, table
from geosim.streams.wall.reading.reader import Records
from geosim.streams.wall.wall import Wall
from tests.naive import METRICS, PERIODS, SECRET, SLOT_MS, Network, key

FIRST_SLOT, WINDOW = 240_000, 30
NOW = (FIRST_SLOT + 100) * SLOT_MS
LIMITS = {"location_devices": 14, "device_locations": 9, "slot_locations": 3}
DEVICES = [f"device-{number}" for number in range(45)]


@pytest.fixture(autouse=True)
def _tiny_sizes(monkeypatch):
    """So that a few hundred rows cross every boundary: pages, runs, merges, frames and batches of pairs."""
    for module, name, size in [
        (pages, "PAGE_ROWS", 7),
        (runs, "PAGES_AT_ONCE", 2),
        (runs, "FEWEST_KEPT", 2),
        (runs, "MOST_KEPT", 100),
        (table, "FOLDED_FROM", 20),
        (shards, "MEMORY_ROWS", 80),
        (shard, "DEAD_ROWS", 300),
        (frames, "FRAME_ROWS", 5),
        (network, "PAIRS_AT_ONCE", 50),
        (scorer, "SEEDS_AT_ONCE", 4),
    ]:
        monkeypatch.setattr(module, name, size)


def history(chance):
    """Records of one or several sightings, shuffled far enough that some arrive after their slots expire."""
    sightings = []
    for _ in range(500):
        device, slot = chance.choice(DEVICES), FIRST_SLOT + chance.randrange(90)
        home = int(device.split("-")[1]) // 3
        location = chance.choice([f"home-{home}"] * 3 + ["gateway"] * 2 + [f"cafe-{chance.randrange(8)}"] * 2)
        sightings.append((device, location, slot, chance.choice([1, 1, 1, 2, 300, 70_000])))
    sightings += [("device-0", f"cafe-{number}", FIRST_SLOT + 80, 1) for number in range(4)]
    sightings += [("device-1", f"home-{number}", FIRST_SLOT + 70 + number, 1) for number in range(11)]
    sightings.sort(key=lambda sighting: sighting[2] + chance.gauss(0, 12))
    while sightings:
        size = chance.choice([1, 1, 1, 2, 25])
        yield sightings[:size]
        del sightings[:size]


def record(sightings):
    events = [{"device_id": d, "place": p, "ts": slot * SLOT_MS + 5, "count": n} for d, p, slot, n in sightings]
    return json.dumps(events).encode()


class Run:
    def __init__(self, folder, partitions):
        self.options = {"secret": SECRET, "window": f"{2 * WINDOW}h", "limits": LIMITS, "partitions": partitions}
        self.folder, self.published, self.members, self.campaigns = folder, {}, {}, {}
        self.open()

    def open(self):
        self.engine = Engine(self.folder, **self.options, clock=lambda: NOW)
        self.store = Store(self.engine)

    def deliver(self, log, start, end):
        sightings = Wall(self.engine.secret, WallSettings()).records(
            [Records.of(list(map(record, log[start:end])), start, NOW)]
        )
        times = {"arrived": NOW // SLOT_MS, "oldest": self.engine.oldest(sightings)}
        run_without_loop(
            self.engine.deliver(
                frames.to_frames(sightings, "log", start, end, shards=self.options["partitions"], **times)
            )
        )

    def check_updates(self, truth):
        changes = run_without_loop(self.engine.publish())
        self.published |= {tuple(one.key.split("/")): one.value for one in changes["neighbours"]}
        self.members |= {tuple(one.key.split("/")): one.value for one in changes["audience"]}
        seeds = {(name, key(seed)): (seed, *query) for name, (query, some) in self.campaigns.items() for seed in some}
        assert {place for place, update in self.published.items() if update} == seeds.keys()
        for place, asked in seeds.items():
            truth.check(msgspec.to_builtins(self.published[place]), *asked, tolerance=0.01)
        members = {}
        for (name, _), update in self.published.items():
            for one in update.neighbours if update else ():
                if (name, one.device) not in seeds:
                    members[name, one.device] = max(one.strength, members.get((name, one.device), 0))
        assert {place: member.strength for place, member in self.members.items() if member} == members


def in_window(log):
    sightings = list(itertools.chain.from_iterable(log))
    newest = max(slot for _, _, slot, _ in sightings)
    return Network([one for one in sightings if one[2] > newest - WINDOW], tuple(LIMITS.values()))


@pytest.mark.parametrize("seed", range(6))
def test_under_shuffling_expiry_replays_crashes_and_seeds_added_at_any_point(tmp_path, seed):
    chance = random.Random(seed)
    log, run, done = list(history(chance)), Run(tmp_path, partitions=(1, 3, 4)[seed % 3]), 0
    while done < len(log):
        start = chance.choice([done, done, chance.randrange(done + 1)])
        if chance.random() < 0.15:  # A crash loses what is in memory, and the log is replayed.
            run.engine.close()
            run.open()
            run.published, run.members, start = {}, {}, 0
        done = min(len(log), done + chance.randint(1, 9))
        run.deliver(log, start, done)
        if chance.random() < 0.4:
            name = f"campaign-{chance.randrange(3)}"
            query = chance.choice(METRICS), chance.choice(list(PERIODS)), chance.choice([0, 1, 3, 10])
            added, gone = set(chance.sample(DEVICES, 5)), set(chance.sample(DEVICES, 8))
            run.store.seed(name, added, **dict(zip(("metric", "timing", "top"), query, strict=True)))
            run.store.unseed(name, gone)
            run.campaigns[name] = query, (run.campaigns.get(name, (0, set()))[1] | added) - gone
        run.check_updates(in_window(log[:done]))

    truth, status = in_window(log), msgspec.to_builtins(run.store.status())
    assert {name: status[name] for name in truth.totals} == truth.totals
    assert status["read"] == status["accepted"] + status["dropped"]["late"] == sum(map(len, log))
    assert truth.crowded
    assert truth.over_limit >= {"device-0", "device-1"}
    for metric, timing in itertools.product(METRICS, PERIODS):
        top = chance.choice([0, 2, 10])
        lists = run.store.neighbours_of(DEVICES, metric=metric, timing=timing, top=top)
        for device, listed in zip(DEVICES, msgspec.to_builtins(lists), strict=True):
            truth.check(listed, device, metric, timing, top)
    run.engine.close()


def test_a_quick_round_takes_touched_seeds_before_a_sweep_and_loses_neither(tmp_path):
    log = [[(f"{name}-{side}", name, FIRST_SLOT, 1) for name in "abc" for side in (1, 2)]]
    log.append([("a-3", "a", FIRST_SLOT, 1), *((f"far-{at}", f"far-{at}", FIRST_SLOT, 1) for at in range(9))])
    run = Run(tmp_path, partitions=1)
    engine, seeds = run.engine, ["a-1", "b-1", "c-1"]
    run.deliver(log, 0, 1)
    run.store.seed("c", seeds, metric="count_w")
    scoring = scorer.NeighbourLists(engine.control, [0], 1, engine.clock)

    def scored(**options):
        run_without_loop(engine.status())  # A recount, after which every weight has moved.
        changes = run_without_loop(scoring.step([engine.shards], engine.span(), **options))
        return sorted(seed for seed in seeds if f"c/{key(seed)}" in [change.key for change in changes])

    assert scored() == seeds
    run.deliver(log, 1, 2)
    assert (scored(quick=True), scoring.has_work) == (["a-1"], True)
    assert (scored(quick=True), scoring.has_work) == (["b-1", "c-1"], False)
    engine.close()

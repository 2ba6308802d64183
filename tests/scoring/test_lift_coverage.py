"""The interval's coverage, on generated traffic whose neighbourhoods overlap heavily."""

import numpy as np
import pyarrow as pa
import pytest

import geosim
from geosim.scoring import experiment
from geosim.scoring.arrays import among, distinct
from geosim.streams.analysis.traffic import Traffic
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.service.scored import whole_lists
from tests.naive import SECRET

TRIALS = 2000


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    traffic = Traffic(6000, seed=4)
    [batch] = traffic.batches(100_000)
    with geosim.open(tmp_path_factory.mktemp("store"), secret=SECRET) as store:
        store.ingest(pa.table({"device_id": batch.device, "ip": batch.ip, "ts": batch.ts}))
        store.seed("c", traffic.device_ids(1500), top=20, metric="count_w")
        scored = run_without_loop(whole_lists(store._engine, "c", 100_000))
    return experiment.neighbourhoods(scored.seeds, scored.lists)


@pytest.mark.parametrize(("lift", "share"), [(0, 0.5), (0.5, 0.5), (0, 0.2), (0.3, 0.2)])
def test_the_interval_covers_the_planted_lift_95_times_in_100(design, lift, share):
    chance = np.random.default_rng(7)
    devices = distinct(design.device)
    assert design.overlap()[0] > len(devices) / 5
    covered = 0
    for _ in range(TRIALS):
        # Neighbours are alike: a device's base rate is the mean taste of all the seeds that list it.
        at, taste = devices.searchsorted(design.device), chance.beta(1, 8, len(design.seeds))[design.seed]
        base = np.bincount(at, taste) / np.bincount(at)
        drawn = experiment.hold_out(design, np.zeros(len(design.seeds), np.int64), share, chance)
        converted = chance.random(len(devices)) < base * np.where(among(devices, drawn.controls), 1, 1 + lift)
        estimate = experiment.compare(drawn, devices[converted]).lift
        covered += estimate.low <= lift <= estimate.high
    assert 0.93 <= covered / TRIALS <= 0.97

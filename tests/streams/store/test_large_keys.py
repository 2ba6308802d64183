import numpy as np

from geosim.scoring.slots import Span
from geosim.streams.model import codec, frames
from geosim.streams.model.sightings import Sightings
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runtime.tasks import run_without_loop

DEVICES = 1_000_000


def test_a_location_with_a_million_devices_in_one_record_breaks_no_limit(tmp_path):
    devices = np.random.default_rng(0).integers(0, 2**64, DEVICES, np.uint64)
    sightings = Sightings(
        offset=np.full(DEVICES, 2**40),
        verdict=np.zeros(DEVICES, np.uint8),
        refusal=np.zeros(DEVICES, bool),
        device=devices,
        location=np.full(DEVICES, 7, np.uint64),
        slot=np.full(DEVICES, 240_000, np.int32),
        count=np.full(DEVICES, 2**31, np.uint32),
        exchange=np.zeros(DEVICES, np.uint16),
        exchanges=[""],
    )
    cut = list(frames.to_frames(sightings, "source", 0, 2**40 + 1, shards=2, arrived=240_000, oldest=Span().first))
    assert max(len(codec.encode(frame)) for _, frame in cut) < 950_000

    engine = Engine(tmp_path, partitions=2)
    run_without_loop(engine.deliver(cut[:30] + cut))
    status = run_without_loop(engine.status())
    assert (status.devices, status.visits, status.crowded_locations) == (DEVICES, DEVICES * 2**31, 1)
    graph, location = run_without_loop(engine.graph()), np.array([7], np.uint64)
    assert len(run_without_loop(graph.visitors(location, "any"))) == 0
    assert run_without_loop(graph.popularity(location, "day")).count.tolist() == [DEVICES]
    engine.close()

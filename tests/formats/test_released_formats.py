"""What each released format wrote must open whole. The archives are never made again.

`1.tar.gz` has the `store` folder of `town(1, 60)` with publishers, a campaign `c` of every third device
with a holdout, and `d7` forgotten; and that cluster's `frames` and `control` records, one a line in hex.
"""

import tarfile
from pathlib import Path

import msgspec
import pytest

import geosim
from geosim.streams.model import codec
from geosim.streams.model.frames import Frame
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runners.embedded.store import Store
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.store.control import decode_entry
from tests.naive import SECRET, Network, key, town

TRUTH = Network(one for one in town(1, 60) if one[0] != "d7")


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.gz")), ids=lambda path: path.name)
def released(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def check(store):
    status = msgspec.to_builtins(store.status())
    assert {name: status[name] for name in TRUTH.totals} == TRUTH.totals
    assert status["read"] == len(town(1, 60))
    TRUTH.check(msgspec.to_builtins(store.neighbours("d8", "cosine_w", "day")), "d8", "cosine_w", "day")
    assert len(store.export("d8").publishers) == len(store.export("d8").locations)
    assert store.export("d7").forgotten
    report = store.show("c")
    assert (report.plan.top, report.seeds, report.holdout.pairs) == (3, 20, 5)
    assert report.audience == report.holdout.treated_devices


def test_a_store(released):
    with geosim.open(released / "store", secret=SECRET) as store:
        check(store)
        assert store.key("d8") == key("d8")


def test_the_row_and_control_topics(released):
    entries = [decode_entry(bytes.fromhex(line)) for line in (released / "control").read_text().split()]
    engine = Engine(released / "rebuilt", secret=SECRET)
    run_without_loop(engine.write(entries))
    frames = [codec.decode(bytes.fromhex(line), Frame, "A frame") for line in (released / "frames").read_text().split()]
    run_without_loop(engine.deliver((0, frame) for frame in frames))
    with Store(engine) as store:
        check(store)


def test_a_file_that_format_1_loaded_still_counts_as_loaded(store, tmp_path):
    record = b"""{"kind":"load","source":"d2c953fa3cc40ef5861bf39a68f8e214","options":{"column":"[]",
    "time_format":"None","time":"None","location":"ip","cell_resolution":"9","location_bits":"64","tcf_vendor":"7",
    "excluded_ranges":"None","sensitive_places":"None","exchanges":"None","since":"None","until":"None",
    "timezone":"UTC","decoder":"None","cities":"False"},"attempt":0,"receipt":{"read":3,"accepted":2,
    "dropped":{"no_device":1},"sources":[]},"version":[0,1],"format":1}"""
    run_without_loop(store._engine.write([decode_entry(record)]))
    (folder := tmp_path / "dt=2026-05-28").mkdir()
    (folder / "a.csv").write_text("user,venue\nann,home\nbo,home\nnull,home\n")
    receipt = store.ingest(folder, wall=geosim.WallSettings(tcf_vendor=7))
    assert (receipt.sources[0].repeated, receipt.accepted, receipt.dropped) == (True, 2, {"no_device": 1})
    assert store.status().read == 0
    with pytest.raises(geosim.GeosimError, match="another --tcf-vendor"):
        store.ingest(folder)

import hashlib

import pytest

import geosim
from tests.cluster import answer, command, refusal
from tests.naive import SECRET, SLOT_MS, Network, frame, key, town

IFA = "6513270e-269e-4d37-b2a7-4de452e6b438"
MD5 = "dpidmd5:" + hashlib.md5(IFA.upper().encode()).hexdigest()
SLOT = 240_000


def on_disk(folder, device):
    stored = bytes.fromhex(key(device))[::-1]
    return any(stored in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_forgotten_device_leaves_everything_and_stays_out(store, tmp_path):
    sightings = [*town(1), (IFA, "home0", SLOT, 2), (MD5, "home1", SLOT, 1)]
    store.ingest(frame(sightings, publisher=["news.example"] * len(sightings)))
    store.seed("c", [IFA, "d0"])
    held = store.export(IFA.replace("-", ""))
    assert (held.seed_of, len(held.locations), len(held.publishers)) == (["c"], 2, 2)
    assert {(one.start, one.count) for one in held.locations} == {(SLOT * SLOT_MS, 2), (SLOT * SLOT_MS, 1)}
    assert on_disk(tmp_path, IFA)

    assert [one.found for one in store.forget([IFA.upper(), "stranger"]).devices] == [True, False]
    assert not on_disk(tmp_path, IFA)
    assert not on_disk(tmp_path, MD5)
    assert on_disk(tmp_path, "d0")
    assert store.ingest(frame([(IFA, "x", SLOT, 1), (MD5, "x", SLOT, 1), ("stranger", "x", SLOT, 1)])).dropped == {
        "forgotten": 3
    }
    status, held = store.status(), store.export(IFA)
    assert (status.devices, status.edges, status.seeds) == (300, Network(town(1)).totals["edges"], 1)
    assert (held.forgotten, held.seed_of, held.locations, held.publishers) == (True, [], [], [])
    assert key(IFA) not in {one.device for one in store.audience("c", min_size=0).members}


def test_a_refusal_retracts_up_to_its_slot_whether_it_comes_first_or_last(store):
    rows = [("held", SLOT, 0), ("held", SLOT + 5, 0), ("held", SLOT + 2, 1), ("new", SLOT + 2, 1), ("new", SLOT, 0)]
    store.ingest(frame([(device, "home", slot, 1) for device, slot, _ in rows], lmt=[lmt for *_, lmt in rows]))
    assert [one.start // SLOT_MS for one in store.export("held").locations] == [SLOT + 5]
    assert store.export("new").locations == []
    again = store.ingest(frame([("held", "cafe", SLOT + 2, 1), ("held", "cafe", SLOT + 3, 1)]))
    assert (again.accepted, again.dropped) == (1, {"forgotten": 1})


def test_expired_rows_leave_the_disk(tmp_path):
    with geosim.open(tmp_path, secret=SECRET, window="1d") as store:
        store.ingest(frame([("early", "home", SLOT, 1)]))
        assert on_disk(tmp_path, "early")
        store.ingest(frame([("later", "home", SLOT + 12, 1)]))
        assert not on_disk(tmp_path, "early")


def test_an_erasure_outlasts_a_change_of_secret(tmp_path):
    (events := tmp_path / "events.csv").write_text(f"ifa,place\n{IFA},home\n{MD5},home\nother,home\n")
    (listed := tmp_path / "ids.txt").write_text(IFA)
    old, new, secret = tmp_path / "old", tmp_path / "new", "77" * 32
    command("ingest", events, "--data", old)
    command("forget", "--file", listed, "--data", old)
    inherit = "inherit-erasures", "--old-data", old, "--data", new, "--old-secret"
    assert "secret is not the one" in refusal(*inherit, "11" * 32, secret=secret)
    command(*inherit, SECRET, secret=secret)
    assert answer("ingest", events, "--data", new, secret=secret)[0]["dropped"] == {"forgotten": 2}
    with pytest.raises(geosim.GeosimError, match="secret is not the one"):
        geosim.open(new, secret=SECRET)

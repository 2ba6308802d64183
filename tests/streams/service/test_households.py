import pyarrow.parquet as pq
import pytest

import geosim
from geosim.streams.service import households
from tests.cluster import answer, command, refusal
from tests.naive import SECRET, SLOT_MS, frame, key

SLOT = 240_000


def living(devices, place, days):
    return [(device, place, SLOT + 12 * day + hour, 1) for device in devices for day in days for hour in (0, 7)]


def ids_of(store, *devices):
    return [member.household for member in store.households(devices)]


def is_in_file(folder, device):
    return bytes.fromhex(key(device))[::-1] in (folder / "households").read_bytes()


def test_ids_last_through_a_new_member_a_new_lease_expiry_and_a_restart(tmp_path):
    with geosim.open(tmp_path, secret=SECRET, window="4d") as store:
        store.ingest(frame(living(["tv", "phone"], "old", range(3)) + living(["next door"], "other", range(3))))
        home, same, other, unseen = ids_of(store, "tv", "phone", "next door", "unseen")
        assert home == same != other
        assert unseen is None
        assert home not in {key("tv"), key("phone")}
    for day in range(3, 9):
        with geosim.open(tmp_path, secret=SECRET) as store:
            store.ingest(
                frame(living(["phone", "laptop"], "new", [day]) + living(["newcomer"], "old", [day] * (day > 6)))
            )
    with geosim.open(tmp_path, secret=SECRET) as store:
        assert ids_of(store, "phone", "laptop", "tv") == [home, home, None]
        assert ids_of(store, "newcomer") not in ([home], [None])
        assert not is_in_file(tmp_path, "tv")


def test_merges_and_splits_are_events(tmp_path):
    with geosim.open(tmp_path, secret=SECRET, window="4d") as store:
        store.ingest(frame(living(["a"], "first", range(2))))
        [older] = ids_of(store, "a")
        store.ingest(frame(living(["b", "c"], "second", range(2))))
        [younger] = ids_of(store, "b")
        store.ingest(frame(living(["a", "b", "c"], "second", range(2, 6))))
        assert ids_of(store, "a", "b", "c") == [older] * 3
        store.ingest(frame(living(["b", "c"], "second", range(6, 10)) + living(["a"], "third", range(6, 10))))
        moved, stayed = ids_of(store, "a", "b")
        assert stayed == older
        events = [(one.event, one.previous, one.household) for one in store.household_events()]
        assert events == [("merge", younger, older), ("split", older, moved)]


def test_forget_a_refusal_and_export_cover_households(store, tmp_path):
    store.ingest(frame(living(["a", "b", "c", "d"], "home", range(3))))
    assert store.export("a").household is None
    [home] = ids_of(store, "a")
    assert store.export("a").household == home
    assert is_in_file(tmp_path / "store", "a")

    store.forget(["a"])
    store.ingest(frame([("b", "home", SLOT + 40, 1)], lmt=[1]))
    assert not is_in_file(tmp_path / "store", "a")
    assert not is_in_file(tmp_path / "store", "b")
    assert ids_of(store, "a", "b", "c", "d") == [None, None, home, home]
    assert store.export("a").household is None


def test_a_membership_is_explained(store):
    gateway = living([f"stranger{number}" for number in range(50)], "gateway", [0])
    store.ingest(frame(living(["tv"], "home", range(4)) + living(["phone"], "home", [1, 2]) + gateway))
    found = store.explain_household("phone")
    assert (found.household, found.members) == (*ids_of(store, "tv"), sorted([key("phone"), key("tv")]))
    [link], [place] = found.links, found.locations
    assert (link.device, link.host, link.locations) == (key("phone"), key("tv"), [place.location])
    assert (place.first, place.last) == ((SLOT + 12) * SLOT_MS, (SLOT + 31) * SLOT_MS)
    assert "crowded" in store.explain_household(key=key("stranger1")).reason
    assert store.explain_household("unseen").reason == "It is not in the window."
    with pytest.raises(geosim.GeosimError, match="one device"):
        store.explain_household()


def test_pages_cover_everyone_once(store, monkeypatch):
    assert store.households() == []
    monkeypatch.setattr(households, "PAGE_DEVICES", 7)
    devices = [f"d{number}" for number in range(21)]
    store.ingest(frame([row for at, device in enumerate(devices) for row in living([device], f"h{at // 3}", range(2))]))
    assert store.households() == store.households(sorted(devices, key=key))
    assert len({member.household for member in store.households()}) == 7
    assert store.households([]) == []


def test_the_command_gives_lines_files_and_explanations(tmp_path):
    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        store.ingest(frame([("tv", "home", SLOT, 1), ("phone", "home", SLOT, 1)], devicetype=[3, 4]))
    data = "--data", tmp_path / "store"
    lines = answer("households", *data)
    home = lines[0]["household"]
    expected = [{"device": key(kind), "household": home, "kind": kind} for kind in sorted(["tv", "phone"], key=key)]
    assert lines == expected
    command("households", "--out", tmp_path / "homes.parquet", *data)
    assert pq.read_table(tmp_path / "homes.parquet").to_pylist() == expected
    command("households", "tv", "--out", tmp_path / "homes.csv", *data)
    assert (tmp_path / "homes.csv").read_text() == f"device,household,kind\n{key('tv')},{home},tv\n"
    assert f"is in the household {home}, of 2" in command("households", "tv", "--explain", *data).stdout
    assert "at least one ID" in refusal("households", "--explain", *data)

"""A device's kind, from its events to lists, audiences and exports."""

import pyarrow as pa
import pytest

import geosim
from geosim.scoring.slots import SLOT_MS
from tests.naive import key

START = 240_000 * SLOT_MS
PHONE, TABLET, COMPUTER, TV = 4, 5, 2, 3
HOME = [
    ("seed", "home", PHONE, 9),
    ("laptop", "home", COMPUTER, 8),
    ("pad", "home", TABLET, 5),
    ("pad", "home", PHONE, 2),
    ("untold", "home", None, 6),
    ("screen", "home", TV, 1),
    ("laptop", "cabin", COMPUTER, 3),
    ("far screen", "cabin", TV, 3),
]
BY_COUNT = {"metric": "freq_min", "min_strength": 0}


def events(rows, slot=0, **more):
    devices, places, types, counts = zip(*rows, strict=True)
    times = [START + slot * SLOT_MS] * len(rows)
    return pa.table({"device_id": devices, "place": places, "devicetype": types, "count": counts, "ts": times, **more})


def kinds(listed):
    return {one.device: one.kind for one in listed}


def keyed(**kinds):
    return {key(device.replace("_", " ")): kind for device, kind in kinds.items()}


def members(store, **settings):
    store.seed("c", ["seed"], **BY_COUNT, **settings)
    return kinds(store.audience("c", min_size=0).members)


@pytest.fixture(autouse=True)
def _filled(store):
    store.ingest(events(HOME))


def test_lists_and_exports_give_the_kind_that_a_device_reported_most_often(store):
    expected = keyed(laptop="computer", pad="tablet", untold=None, screen="tv")
    assert kinds(store.neighbours("seed", metric="freq_min").neighbours) == expected
    assert members(store) == expected
    links = [link for link in store.graph(**BY_COUNT, with_kinds=True).to_pylist() if link["device"] == key("seed")]
    assert {link["neighbour"]: link["kind"] for link in links} == expected
    assert [(row.at, row.start, row.count) for row in store.export("pad").kinds] == [
        ("phone", START, 2),
        ("tablet", START, 5),
    ]


def test_a_campaigns_kinds_are_chosen_before_its_top_is_cut(store):
    assert members(store, top=1, kinds=["TV"]) == keyed(screen="tv")
    assert members(store, top=2) == keyed(screen="tv")
    assert members(store, kinds=["tv", "tablet"]) == keyed(screen="tv", pad="tablet")
    assert members(store, top=1, kinds=[]) == keyed(laptop="computer")
    with pytest.raises(geosim.GeosimError, match="phone, tablet, computer, tv, other"):
        members(store, kinds=["fridge"])


def test_a_second_hop_may_go_through_a_device_of_another_kind(store):
    assert members(store, hops=2, kinds=["tv"]) == keyed(screen="tv", far_screen="tv")


def test_a_refusal_and_an_erasure_take_the_kind_with_them(store):
    store.ingest(events([("pad", "home", TABLET, 1)], slot=1, lmt=[1]))
    store.ingest(events([("pad", "home", None, 1)], slot=2))
    store.forget(["screen"])
    assert members(store) == keyed(laptop="computer", pad=None, untold=None)
    assert store.export("pad").kinds == store.export("screen").kinds == []


def test_a_kind_leaves_the_window_with_its_events(tmp_path):
    with geosim.open(tmp_path / "short", window="1d") as store:
        store.ingest(events(HOME))
        for slot in 8, 16:
            store.ingest(events([("seed", "home", PHONE, 1), ("screen", "home", None, 1)], slot=slot))
        assert [one.kind for one in store.neighbours("seed", metric="freq_min").neighbours] == [None]

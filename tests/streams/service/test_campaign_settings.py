import hashlib
import uuid

import msgspec
import pytest

import geosim
from geosim.scoring import reach
from geosim.streams.outputs import batches
from tests.naive import METRICS, Network, frame, key, town

TOWN = town(1)
TRUTH = Network(TOWN)
SEEDS = [f"d{number}" for number in range(0, 300, 7)]


@pytest.fixture(autouse=True)
def _filled(store):
    store.ingest(frame(TOWN, publisher=["News.Example" if one[0].endswith("0") else "game" for one in TOWN]))


def audience(store, name="c"):
    return {one.device: pytest.approx(one.strength) for one in store.audience(name, min_size=0).members}


def union(lists, seeds=()):
    strongest = {}
    for device, strength, *_ in (entry for listed in lists for entry in listed):
        strongest[key(device)] = max(strength, strongest.get(key(device), 0))
    return {device: strength for device, strength in strongest.items() if device not in map(key, seeds)}


def test_the_receipt_and_the_audience(store):
    receipt = store.seed("c", [*SEEDS, "d0", " d7 ", "null", "stranger"], metric="freq_min_w", top=4)
    expected = union((TRUTH.ranked(seed, "freq_min_w")[:4] for seed in SEEDS), SEEDS)
    assert audience(store) == expected
    assert (receipt.read, receipt.invalid, receipt.invalid_lines, receipt.duplicate) == (47, 1, [46], 2)
    assert (receipt.seen, receipt.linked, receipt.seeds, receipt.audience) == (43, 43, 44, len(expected))

    report = store.show("c", targeted=["d1", "d2", "nobody"])
    assert report.added_reach == len(expected.keys() - set(map(key, [*SEEDS, "d1", "d2"])))
    for point in report.preview[::5]:
        assert store.seed("c", min_strength=point.min_strength).audience == point.audience
    assert store.show("c").preview == report.preview


@pytest.mark.parametrize("settings", [{}, {"include_seeds": True}, {"hops": 2, "top": 3}, {"timing": "12h", "top": 2}])
def test_batches_and_a_devices_export_agree_on_who_is_a_member(store, monkeypatch, settings):
    seeds = [f"d{number}" for number in range(60)]
    store.seed("c", seeds, **settings)
    members = audience(store)
    assert members.keys() & set(map(key, seeds)) == (set(map(key, seeds)) if "include_seeds" in settings else set())
    for device in (f"d{number}" for number in range(0, 300, 9)):
        assert store.export(device).member_of == ["c"] * (key(device) in members)
    monkeypatch.setattr(batches, "FIRST_BATCH", 7)
    monkeypatch.setattr(batches, "LARGEST_BATCH", 7)
    assert audience(store) == members


def test_an_export_needs_a_hundred_members(store):
    store.seed("c", SEEDS[:3])
    with pytest.raises(geosim.GeosimError, match="an export needs 100"):
        store.audience("c")


def test_a_list_is_replaced_whole_but_not_by_one_that_matches_nothing(store):
    store.seed("c", SEEDS, places=["cafe0"], top=2, metric="count_w")
    assert store.seed("c", ["d0", "d1"], replace=True).removed == len(SEEDS) - 1
    assert audience(store) == union((TRUTH.ranked(seed)[:2] for seed in ("d0", "d1")), ["d0", "d1"])
    with pytest.raises(geosim.GeosimError, match="not replaced"):
        store.seed("c", ["stranger"], replace=True)
    assert store.show("c").seeds == 2


@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha256"])
def test_digests_are_named_as_the_cause_but_unhyphenated_ifas_are_not(store, algorithm):
    ifas = [uuid.UUID(int=number * 7919**9, version=4) for number in range(40)]
    with pytest.raises(geosim.GeosimError, match="digests"):
        store.seed("c", [hashlib.new(algorithm, str(ifa).encode()).hexdigest() for ifa in ifas])
    assert store.campaigns() == []
    assert store.seed("c", [ifa.hex.upper() for ifa in ifas]).seeds == 40


def test_rules_seed_everyone_on_a_publisher_or_at_a_place(store):
    assert store.seed("c", publishers=["news.example"]).seeds == 30
    diners = {device for device, place, *_ in TOWN if place == "cafe1"}
    store.seed("d", places=["cafe1"], include_seeds=True, metric="count_w")
    assert audience(store, "d").keys() == union(TRUTH.ranked(seed)[:10] for seed in diners).keys() | set(
        map(key, diners)
    )


def test_strict_drops_a_tie_that_crosses_the_cut(store):
    store.seed("c", SEEDS, preset="household", metric="count_w", top=3)
    ranked = [TRUTH.ranked(seed) for seed in SEEDS]
    kept = [[one for one in all_[:3] if len(all_) < 4 or one[1] > all_[3][1] + 1e-9] for all_ in ranked]
    assert audience(store) == union(kept, SEEDS) != union((all_[:3] for all_ in ranked), SEEDS)


@pytest.mark.parametrize("top", [100, 4])
def test_a_second_hop_keeps_a_share_of_its_weaker_link(store, top):
    for seed in SEEDS[:12]:
        store.seed("c", [seed], replace=True, hops=2, decay=0.9, top=top, metric="freq_avg_w")
        direct = TRUTH.ranked(seed, "freq_avg_w")
        paths = [
            (far, 0.9 * min(near_strength, far_strength))
            for near, near_strength, _ in direct[:top]
            for far, far_strength, _ in TRUTH.ranked(near, "freq_avg_w")[:top]
            if far != seed
        ]
        best, found = union([direct, paths]), audience(store)
        assert found == {device: best[device] for device in found}
        assert [best[device] for device in found] == pytest.approx(sorted(best.values(), reverse=True)[:top])


@pytest.mark.parametrize("metric", METRICS)
def test_an_explanation_adds_up_to_its_link(store, metric):
    other, strength, shared = TRUTH.ranked("d5", metric, "12h")[0]
    found = store.explain(["d5", other], metric=metric, timing="12h")
    assert (found.strength, len(found.locations)) == (pytest.approx(strength), shared)
    assert sum(one.share for one in found.locations) == pytest.approx(1)
    if metric == "freq_min_w":
        parts = [one.weight * min(one.count, one.other_count) for one in found.locations]
        assert parts == pytest.approx([one.share * strength for one in found.locations])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"metric": "best"}, "metric must be"),
        ({"top": -1}, "Top"),
        ({"hops": 3}, "Hops"),
        ({"hops": 2, "top": 0}, "with two hops"),
        ({"places": [f"p{number}" for number in range(20_001)]}, "20,000 publishers and places"),
        ({"top": 10_001}, "at most 10,000"),
        ({"min_strength": float("nan")}, "minimum strength"),
        ({"expires": "2001-01-01"}, "future"),
        ({"preset": "all"}, "preset"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_wrong_setting_is_named_and_changes_nothing(store, settings, cause):
    before = store.seed("c", SEEDS).plan
    with pytest.raises(geosim.GeosimError, match=cause):
        store.seed("c", ["d1"], **settings)
    assert [(one.plan, one.listed_seeds) for one in store.campaigns()] == [(before, len(SEEDS))]
    assert msgspec.to_builtins(before)["metric"] == "match"


def test_a_campaign_with_too_many_links_is_refused_and_not_stored(store, monkeypatch):
    monkeypatch.setattr(reach, "MOST_ENTRIES", 200)
    with pytest.raises(geosim.GeosimError, match="fewer devices, or a lower top"):
        store.seed("c", places=["cafe0", "cafe1", "cafe2"], top=0, metric="count_w")
    assert store.campaigns() == []


def test_a_campaign_with_a_forgotten_seed_can_be_deleted_and_replace_alone_drops_nothing(store):
    before = store.seed("c", SEEDS, places=["cafe0"]).seeds
    assert store.seed("c", replace=True, top=2).seeds == before
    store.forget(SEEDS[:1])
    store.delete("c")
    assert store.campaigns() == []

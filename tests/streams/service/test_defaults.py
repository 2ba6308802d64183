"""With default settings, lists are by `match`, and a campaign leaves out links that are no better than chance."""

import pytest

import geosim
from tests.naive import SECRET, key

START = 1_750_000_000


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The exchange `direct` sees 200 homes of three devices. `relay` gives one address for 3,000 other devices."""
    folder = tmp_path_factory.mktemp("defaults")
    rows = [
        f"{name}{home},{devicetype},24.1.{home}.7,{START + slot * 7200},direct"
        for home in range(200)
        for name, devicetype in (("phone", 4), ("laptop", 2), ("tv", 3))
        for slot in range(5)
    ]
    rows += [f"proxied{number},4,52.1.1.9,{START},relay" for number in range(3_000)]
    (events := folder / "events.csv").write_text("\n".join(["device_id,devicetype,ip,ts,exchange", *rows]))
    with geosim.open(folder / "store", secret=SECRET) as opened:
        opened.ingest(events)
        yield opened


def test_look_ups_are_by_match(store):
    found = store.neighbours("phone1")
    assert (found.metric, store.explain(["phone1", "tv1"]).metric) == ("match", "match")
    assert {one.device for one in found.neighbours} == {key("laptop1"), key("tv1")}


@pytest.mark.parametrize("preset", [None, "household"])
def test_an_audience_is_the_seeds_homes_and_nobody_from_a_proxy(store, preset):
    receipt = store.seed(f"homes-{preset}", ["phone1", "proxied1"], preset=preset)
    assert (receipt.plan.metric, receipt.seen, receipt.linked) == ("match", 2, 1)
    members = store.audience(f"homes-{preset}", min_size=0).members
    assert {member.device for member in members} == {key("laptop1"), key("tv1")}


def test_the_minimum_strength_follows_the_metric_and_the_hops_until_it_is_set(store):
    changes = [{}, {"hops": 2}, {"metric": "count_w"}, {"metric": "match", "hops": 1}, {"min_strength": 0}, {"top": 5}]
    floors = [store.seed("changing", ["phone1"], **change).plan.min_strength for change in changes]
    assert floors == [0.5, 0.25, 0, 0.5, 0, 0]


def test_status_names_the_exchange_that_sends_from_a_few_addresses(store):
    [notice] = store.status().notices
    assert notice.startswith("The exchange relay sends its traffic from a few addresses (about 1)")

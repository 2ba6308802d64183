"""Traffic from homes, written as a bid stream, has what its settings promise, and its labels are true."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from geosim.streams.analysis.traffic import BID_STREAM, HOMES, NOBODY, VENDOR, Homes, Mix, Traffic
from geosim.streams.analysis.traffic.hardware import COMPUTER, PHONE, TABLET, TV
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.reading.reader import Records
from geosim.streams.wall.wall import Wall

END_MS = 1_790_000_000_000
SLOT = pl.col("ts") // 7_200_000


def truth(devices=3_000, homes=HOMES, mix=BID_STREAM, **more):
    traffic = Traffic(devices, homes=homes, mix=mix, end_ms=END_MS, **more)
    return pl.concat(pl.DataFrame(batch.truth._asdict()) for batch in traffic.batches())


@pytest.fixture(scope="module")
def rows():
    return truth()


@pytest.mark.parametrize("homes", [None, HOMES])
def test_requests_have_the_shares_of_the_mix(homes):
    batch = next(Traffic(50_000, homes=homes, mix=BID_STREAM, consent=0.53, end_ms=END_MS).batches(20_000))
    sent = [json.loads(raw) for raw in batch.requests()]

    def share(test):
        return pytest.approx(np.mean([bool(test(request)) for request in sent]), abs=0.04)

    assert share(lambda r: "site" in r and r["user"]["eids"] and "ifa" not in r["device"]) == 0.35
    assert share(lambda r: "ip" not in r["device"]) == 0.35
    assert share(lambda r: {"ip", "ipv6"} <= r["device"].keys()) == 0.07
    assert share(lambda r: isinstance(r["ts"], str)) == 2 / 7
    assert share(lambda r: "consent" in r["user"]) == 1 / 5
    assert share(lambda r: "gpp" in r["regs"]) == 1 / 3
    assert all(request["source"]["schain"]["nodes"] for request in sent)
    assert len(set(batch.publisher)) > 2_000
    assert [request["device"]["devicetype"] for request in sent] == batch.truth.devicetype.tolist()


@pytest.mark.parametrize("homes", [None, HOMES])
def test_the_wall_reads_what_the_truth_says(homes):
    batch = next(Traffic(3_000, homes=homes, mix=BID_STREAM, consent=0.53, dirty=0.1, end_ms=END_MS).batches(10_000))
    secret, clean = Secret("0123456789abcdef" * 4), batch.truth.clean
    sightings = Wall(secret, WallSettings(tcf_vendor=VENDOR)).records([Records.of(batch.requests(), 0, END_MS)])

    assert [Verdict(number).label for number in sightings.verdict] == batch.verdict
    assert (sightings.device == secret.devices.keys(batch.device))[clean].all()
    assert (sightings.slot == batch.truth.ts // 7_200_000)[clean].all()
    for name in "device", "location", "publisher":
        both = pl.DataFrame({"key": getattr(sightings, name)[clean], "number": getattr(batch.truth, name)[clean]})
        assert both.n_unique() == both["key"].n_unique() == both["number"].n_unique(), name


def test_homes_hold_people_with_several_kinds_of_device(rows):
    devices = rows.unique("device")
    assert set(devices["devicetype"]) == {PHONE, TABLET, COMPUTER, TV}
    assert set(devices.filter(devicetype=TV)["owner"]) == {NOBODY}
    owned = devices.filter(pl.col("owner") != NOBODY)
    assert owned.n_unique(["owner", "home"]) == owned["owner"].n_unique() > 1.8 * owned["home"].n_unique()


def test_cleared_cookies_add_ids(rows):
    assert rows["device"].n_unique() > 3_050
    assert truth(mix=replace(BID_STREAM, cleared_cookies=0))["device"].n_unique() == 3_000


def test_an_address_passes_to_another_home_and_two_never_hold_it_at_once():
    tvs = truth(homes=Homes(lease_days=3, relayed=0), mix=Mix()).filter(devicetype=TV)
    held = tvs.group_by("location", "home").agg(first=pl.min("ts"), last=pl.max("ts")).sort("location", "first")
    pauses = held.select(pl.col("first") - pl.col("last").shift().over("location")).drop_nulls()["first"]
    assert len(pauses) > 100
    assert pauses.quantile(0.05) > 0  # A lease can come back, and a session can outlast it.


def test_one_persons_devices_travel_together(rows):
    away = rows.filter(pl.col("home").n_unique().over("location") > 5, pl.col("owner") != NOBODY)
    assert (away.group_by("location", SLOT, "owner").agg(pl.n_unique("device"))["device"] > 1).sum() > 500


def test_visitors_and_bots_are_seen_at_other_homes():
    def strangers(homes):
        rows = truth(homes=replace(homes, lease_days=1e6, relayed=0), mix=Mix())
        met = rows.join(rows.filter(devicetype=TV).select("location", host="home").unique(), on="location")
        return met.filter(pl.col("home") != pl.col("host")).unique(["device", "host"])

    assert strangers(Homes(visiting=0, bots=0)).is_empty()
    assert strangers(Homes(bots=0)).height > 100
    assert strangers(Homes(visiting=0))["device"].value_counts()["count"].min() > 10


def test_an_auction_runs_on_several_exchanges_and_a_relay_hides_addresses():
    batch = next(Traffic(3_000, homes=HOMES, mix=BID_STREAM, end_ms=END_MS).batches(10_000))
    auctions = [json.loads(raw)["source"]["tid"] for raw in batch.requests()]
    sent = pl.DataFrame({"auction": auctions, "exchange": batch.exchange, "location": batch.truth.location})
    sellers = sent.group_by("auction").agg(pl.n_unique("exchange"))["exchange"]
    assert (sellers > 1).mean() == pytest.approx(0.2, abs=0.03)
    assert sent.filter(exchange="relay")["location"].n_unique() <= 6


@pytest.mark.parametrize("devices", [1, 7, 3_000])
def test_the_network_holds_every_clean_request_and_every_listed_id(devices):
    traffic = Traffic(devices, homes=HOMES, mix=BID_STREAM, end_ms=END_MS, dirty=0.1)
    network = traffic.network()
    assert network.visits.count.sum() == sum(sum(batch.clean) for batch in traffic.batches())
    assert network.device.tolist() == network.visits.fanout()[0].tolist()
    assert set(traffic.device_ids(devices)) <= set(traffic.ids_of(network.number[network.home != NOBODY]))


def test_the_number_of_requests_is_known_beforehand(rows):
    assert Traffic(3_000, homes=HOMES).expected_requests == pytest.approx(len(rows), rel=0.05)


@pytest.mark.parametrize(("settings", "wrong"), [(Homes, {"lease_days": 0}), (Homes, {"bots": 2}), (Mix, {"ipv6": -1})])
def test_impossible_settings_are_refused(settings, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        settings(**wrong)

"""The generator has the paper's shape, repeats itself, and says truly what its requests hold."""

import ipaddress
import json
import string
import uuid
from collections import Counter

import numpy as np
import polars as pl
import pytest

from geosim.streams.analysis.traffic import VENDOR, Traffic
from geosim.streams.analysis.traffic.chance import Chance
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.reading.reader import Records
from geosim.streams.wall.wall import Wall

END_MS = 1_790_000_000_000
DAY_MS = 86_400_000


def table(traffic, *columns):
    return pl.concat(pl.DataFrame({name: getattr(b, name) for name in columns}) for b in traffic.batches())


def requests(traffic, size=50_000):
    return [request for batch in traffic.batches(size) for request in batch.requests()]


def pairs(rows, column):
    """Pairs of different devices that share a value of the column."""
    rows = rows.unique(["device", column])
    return rows.join(rows, on=column).filter(pl.col("device") != pl.col("device_right"))


@pytest.fixture(scope="module")
def rows():
    return table(Traffic(50_000, end_ms=END_MS), "device", "ip", "ts", "owner", "publisher", "city")


@pytest.mark.parametrize(("devices", "seed"), [(50_000, 1), (160_000, 2)])
def test_the_shape_is_the_papers(devices, seed):
    rows = table(Traffic(devices, seed=seed, end_ms=END_MS), "device", "ip")
    rows = rows.select(pl.all().rank("dense"))
    sent = rows["device"].value_counts()["count"]
    links = pairs(rows, "ip").unique(["device", "device_right"])
    neighbours = np.bincount(links["device"], minlength=devices + 1)[1:]

    assert len(sent) == devices
    assert sent.mean() == pytest.approx(7.6, rel=0.02)
    assert (sent == 1).mean() == pytest.approx(0.3, abs=0.005)
    assert rows.n_unique() / devices == pytest.approx(1.66, rel=0.02)
    assert np.median(neighbours) == 1
    assert neighbours.mean() == pytest.approx(71, rel=0.15)


def test_time_runs_forward_through_the_days_asked_for(rows):
    ts = rows["ts"]
    assert END_MS - 9 * DAY_MS <= ts.min() < END_MS - 8.99 * DAY_MS
    assert END_MS - 0.01 * DAY_MS < ts.max() <= END_MS
    assert (ts.cum_max() - ts).max() < 15 * 60_000


def test_an_address_stays_in_one_of_several_cities(rows):
    assert rows.select("ip", "city").n_unique() == rows["ip"].n_unique()
    assert rows["city"].n_unique() > 5


def test_one_owners_devices_usually_meet_and_like_the_same_publisher(rows):
    siblings = pairs(rows, "owner")
    met = pairs(rows, "ip").filter(pl.col("owner") == pl.col("owner_right"))
    publishers = rows.unique("device", maintain_order=True)["publisher"]
    by_chance = (publishers.value_counts(normalize=True)["proportion"] ** 2).sum()

    assert len(siblings) > 10_000
    assert met.n_unique(["device", "device_right"]) > 0.7 * len(siblings)
    assert (siblings["publisher"] == siblings["publisher_right"]).mean() > 5 * by_chance


def test_the_seed_alone_decides_the_bytes():
    def traffic(seed):
        return Traffic(6_000, seed=seed, end_ms=END_MS, consent=0.3, dirty=0.1)

    assert requests(traffic(1)) == requests(traffic(1), size=777)
    assert traffic(1).device_ids(50) == traffic(1).device_ids(50)
    assert not set(traffic(1).device_ids(6_000)) & set(traffic(2).device_ids(6_000))


@pytest.mark.parametrize("devices", [1, 7, 2_000])
def test_sampled_ids_are_devices_that_appear(devices):
    traffic = Traffic(devices, end_ms=END_MS, dirty=0.2)
    seen = table(traffic, "device", "clean").filter("clean")["device"]
    assert sorted(traffic.device_ids(devices + 5)) == sorted(seen.unique())


def test_requests_say_what_the_columns_say():
    (batch,) = Traffic(1_000, end_ms=END_MS, consent=0.3, dirty=0.1).batches()
    raw = batch.requests()
    assert 900 < sum(map(len, raw)) / len(raw) < 1_200
    for row, request in enumerate(map(json.loads, raw)):
        device = request["device"]
        assert device["ifa"].lower() == batch.device[row]
        assert (device["ip"], request["ts"]) == (batch.ip[row], batch.ts[row])
        assert (request["exchange"], device["geo"]["city"]) == (batch.exchange[row], batch.city[row])
        assert request["app"]["publisher"]["id"] == batch.publisher[row]
        if batch.clean[row]:
            parsed, address = uuid.UUID(batch.device[row]), ipaddress.IPv4Address(batch.ip[row])
            assert (str(parsed), parsed.version) == (batch.device[row], 4)
            assert device["ifa"].isupper() == (device["os"] == "iOS")
            assert address.is_global
            assert address.packed[3] != 0


def test_dirty_requests_come_from_devices_of_their_own():
    rows = table(Traffic(5_000, end_ms=END_MS, dirty=0.25), "device", "clean", "verdict")
    dirty = rows.filter(~pl.col("clean"))
    assert len(dirty) / len(rows) == pytest.approx(0.25, abs=0.01)
    assert not set(dirty["device"]) & set(rows.filter("clean")["device"])
    assert dirty["verdict"].n_unique() == 5


def test_the_wall_gives_the_verdicts_that_are_promised():
    (batch,) = Traffic(3_000, end_ms=END_MS, consent=0.6, dirty=0.2).batches()
    records = [Records.of(batch.requests(), 0, END_MS)]
    sightings = Wall(Secret("0123456789abcdef" * 4), WallSettings(tcf_vendor=VENDOR)).records(records)
    assert [Verdict(number).label for number in sightings.verdict] == batch.verdict


def test_consent_strings_are_many_and_grant_the_vendor():
    sent = [json.loads(raw) for raw in requests(Traffic(5_000, end_ms=END_MS, consent=0.5))]
    signals = Counter(request["regs"] != {"coppa": 0} for request in sent)
    strings = {request["user"]["consent"] for request in sent if request["regs"].get("gdpr")}
    assert signals[True] / len(sent) == pytest.approx(0.5, abs=0.06)
    assert len(strings) > 1_500

    alphabet = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
    for text in strings:
        bits = "".join(f"{alphabet.index(character):06b}" for character in text.split(".")[0])
        assert (int(bits[:6], 2), int(bits[132:138], 2), bits[138], bits[152:156]) == (2, 5, "1", "1111")
        if bits[229] == "0":
            assert bits[229 + VENDOR] == "1"
        else:
            assert VENDOR in [int(bits[242 + 17 * i :][:17], 2) for i in range(int(bits[230:242], 2))]


def test_a_huge_population_starts_at_once():
    batch = next(Traffic(42_000_000, end_ms=END_MS).batches(1_000))
    assert len(batch.requests()) == 1_000
    assert max(batch.ts) < END_MS - 8.99 * DAY_MS


@pytest.mark.parametrize("limit", [1, 2, 3, 64, 65, 1_000])
def test_a_shuffle_is_a_permutation(limit):
    assert sorted(Chance(3).shuffled("any", np.arange(limit), limit)) == list(range(limit))


@pytest.mark.parametrize("wrong", [{"devices": 0}, {"days": 0}, {"consent": 2}, {"dirty": 1}])
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Traffic(**{"devices": 10} | wrong)

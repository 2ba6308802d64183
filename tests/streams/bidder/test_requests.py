"""A bidder finds the same devices in requests as the wall does, whichever of its two readers takes them."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from geosim.streams.analysis.traffic import BID_STREAM, VENDOR, Traffic
from geosim.streams.bidder.requests import RequestReader
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.columns.texts import Coded
from geosim.streams.wall.reading.reader import Reader, Records
from geosim.streams.wall.reading.single_scanner import SingleScanner
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Rules

NOW = 1_790_000_000_000
QUIRKS = (Path(__file__).parents[1] / "wall" / "wall-cases.jsonl").read_text().splitlines()
ODD = [
    None,
    "",
    "null",
    " ",
    "0",
    "{id}",
    "Unknown",
    "1.2E+18",
    "a b",
    "0" * 32,
    7,
    "AB" * 16,
    "C" * 9000,
    " DBABLA~CVQpAAAAAABY",
]


@pytest.fixture(scope="module")
def traffic():
    return next(Traffic(500, end_ms=NOW, mix=BID_STREAM, consent=0.5, dirty=0.3).batches()).requests()


def altered(request, rng):
    event = json.loads(request)
    device, user, regs = event["device"], event.setdefault("user", {}), event["regs"]
    places = [(device, "ifa"), (device, "dpidmd5"), (user, "buyeruid"), (user, "consent")]
    holder, key = rng.choice(places + [(regs, "gpp")] * isinstance(regs, dict))
    holder[key] = rng.choice(ODD)
    if rng.random() < 0.2:
        device["ext"] = {"ifv": rng.choice([str(device.get("ifa")).upper(), "other"])}
    if rng.random() < 0.2:
        user["eids"] = [{"mm": 5, "uids": [{"id": str(user.get("buyeruid"))}]}]
    return json.dumps(event).encode()


def devices_at_the_wall(requests):
    records = Records.of(requests, 0, NOW)._replace(sender=Coded.same("x", len(requests)))
    judged = Reader(Rules(WallSettings(tcf_vendor=VENDOR)), Times("UTC")).judged(records, records.arrival * 1.0)
    usable = judged.verdict > Verdict.NO_DEVICE
    usable |= judged.verdict == Verdict.ACCEPT
    return [device if is_usable else None for device, is_usable in zip(judged.device.encoded(), usable, strict=True)]


def test_every_thread_finds_the_devices_that_the_wall_does(traffic):
    rng, bidder = random.Random(0), RequestReader(VENDOR)
    requests = [*traffic, *(altered(request, rng) for request in traffic)]
    requests += [json.dumps(json.loads(line)["request"]).encode() for line in QUIRKS] * 2
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(lambda request: bidder.permitted_device(request, "x"), requests))
    assert found == devices_at_the_wall(requests)
    assert 0.2 < found.count(None) / len(found) < 0.6


def test_the_scanner_takes_the_usual_requests():
    requests = next(Traffic(300, end_ms=NOW, mix=BID_STREAM, consent=0.5).batches()).requests()
    scanner = SingleScanner(VENDOR)
    assert not scanner.read(requests[0])
    list(map(scanner.read, requests))
    assert sum(map(bool, map(scanner.read, requests))) > 0.99 * len(requests)


@pytest.mark.parametrize("form", [bytearray, memoryview, bytes.decode])
def test_a_request_need_not_be_bytes(traffic, form):
    bidder = RequestReader(VENDOR)
    assert [bidder.permitted_device(form(one), "x") for one in traffic[:50]] == devices_at_the_wall(traffic[:50])

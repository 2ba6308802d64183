"""The scanner takes ordinary requests, and no record's result depends on whether it does. `gate` compares the two."""

import json
import os
import random
import subprocess
import sys

import msgspec
import pytest

from geosim.streams.analysis.traffic import BID_STREAM, VENDOR, Traffic
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.reading.compiled import scanning
from geosim.streams.wall.reading.flat_scanner import FlatScanner
from geosim.streams.wall.reading.naming.events import NamedEvents
from geosim.streams.wall.reading.naming.names import Naming
from geosim.streams.wall.reading.reader import Records
from geosim.streams.wall.reading.scanner import Scanner
from geosim.streams.wall.wall import Wall

PIECES = [
    *(bytes([sign]) for sign in b'"\\{}[]:,-+.0123eEuntf \t\r\n\0\x1f\x7f\x80\xff'),
    *rb"\" \\ \/ \u00e9 \u00g9 \ud83d\ude00 \ud83d \ude00 \x 1e5 1e999 -0 01 1. true null nul {} [] [[ ]]".split(),
    *(
        b'"%s":%s,' % (name, value)
        for name in (b"lmt", b"ts", b"ip", b"l\\u006dt")
        for value in (b"1", b"null", b'"x"')
    ),
    b"9" * 30,
    "é".encode(),
]


def taken(*records, scanner=None):
    return (scanner or Scanner(VENDOR)).read(Texts.of_bytes(records))[0].tolist()


@pytest.fixture(scope="module")
def traffic():
    return next(Traffic(300, end_ms=1_790_000_000_000, consent=0.5, dirty=0.2).batches()).requests()


def test_it_takes_requests_however_they_are_laid_out(gate, traffic):
    assert taken(*traffic) == [verdict != "malformed" for verdict in gate.verdicts(*traffic)]
    sent = gate.request(app={"name": 'Café "🙂" / \\', "bundle": "a.b"}, ts="2026-09-21T10:00:00Z", bcat=[[], {}, 1e-9])
    forms = [
        json.dumps(event, **options).encode()
        for event in (sent, {"exchange": "x", "request": sent})
        for options in ({}, {"indent": "\t"}, {"ensure_ascii": False})
    ]
    assert taken(*forms) == [True] * 6
    assert gate.verdicts(*forms) == ["accept"] * 6


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_is_judged_as_the_decoder_judges_it(gate, traffic, seed):
    rng, records = random.Random(seed), []
    for request in rng.choices(traffic, k=8_000):
        data = bytearray(request if rng.random() < 0.8 else b'{"request":%s}' % request)
        for _ in range(rng.choice([1, 1, 2])):
            at = rng.randrange(len(data))
            at = data.find(rng.choice(b'{,:"'), at) + 1 if rng.random() < 0.5 else at
            data[at : at + rng.choice([0, 0, 1, 2])] = rng.choice([*PIECES, b""])
        records.append(bytes(data))
    gate.send(*records)
    plain = [record for record, is_plain in zip(records, taken(*records), strict=True) if is_plain]
    assert 1_000 < len(plain) < 6_000
    assert all(msgspec.json.decode(record, type=msgspec.Raw) for record in plain)


def test_it_takes_a_real_mix_with_its_coordinates(gate):
    mix = next(Traffic(400, end_ms=gate.now, mix=BID_STREAM, consent=0.53).batches()).requests()
    third_version = [b'{"openrtb":{"request":{"context":%s}}}' % request for request in mix[:50]]
    assert all(taken(*mix, *third_version, scanner=Scanner(VENDOR, coordinates=True)))
    assert not gate.send(*mix, *third_version, location="cell", cities=True).verdict.all()
    assert not gate.send(*mix, *third_version).verdict.any()


def test_cookie_ids_by_the_column_are_those_of_one_request_at_a_time(gate):
    ids = [
        "abc1",
        "NULL",
        "0-0",
        "00a",
        "1.2E+18",
        "{uid}",
        " a1",
        "a b",
        "x" * 70,
        "0" * 32,
        "unknowns",
        "",
        7,
        0,
        None,
    ]
    inferred = [{"mm": 5, "uids": [{"id": "abc1"}]}]
    users = [
        {"buyeruid": one, "id": other, **more} for one in ids for other in ids for more in ({}, {"eids": inferred})
    ]
    devices = [{"ifa": None}, {"ifa": "{ifa}"}, {"ifa": "0"}, {"ifa": None, "dpidmd5": "ab" * 16}]
    events = [gate.request(one, user=user, exchange=name) for one in devices for user in users for name in ("A", None)]
    assert len(set(gate.send(*events).device.tolist())) > 15


@pytest.mark.parametrize("seed", range(3))
def test_flat_events_are_judged_as_the_decoder_judges_them(gate, seed):
    rng = random.Random(seed)
    usual = {"ip": gate.ip, "ts": gate.now, "publisher": "WWW.a.b", "lmt": 0, "venue": "v1", "note": "x", "count": 2}
    usual |= {"lat": 48.85, "lon": 2.35, "gpp_sid": [-1], "regs": {"coppa": 0}, "device_type": 4, "city": "Besançon"}
    odd = [None, "", 1, 1.5, True, "1", "null", [7], {"lmt": 1}, '{"lmt":1}', "é", "2026-09-21T10:00:00Z", 10**30]
    events = []
    for _ in range(2_000):
        event = {rng.choice(["device_id", "idfa", "user"]): rng.choice([gate.ifa, 77, "a:b", "c" * 40])}
        event |= {key: value for key, value in usual.items() if key in ("ip", "ts") or rng.random() < 0.9}
        if rng.random() < 0.5:
            event[rng.choice([*event, "opted_out", "date"])] = rng.choice(odd)
        events.append(json.dumps(event, ensure_ascii=rng.random() < 0.5).encode())
    assert len(set(gate.send(*events, location=["ip", "cell"][seed % 2]).verdict.tolist())) >= 4
    scanner = FlatScanner(NamedEvents(Naming()))
    scanner.learn_keys(events[:50])
    assert 1_200 < scanner.read(Texts.of_bytes(events))[0].sum() < 1_950


def test_a_record_cut_anywhere_is_not_completed_by_its_neighbour(gate, traffic):
    whole = traffic[0]
    halves = [half for at in range(1, len(whole)) for half in (whole[:at], whole[at:])]
    assert not any(taken(*halves))


def test_a_signal_counts_in_either_layer_and_once_repeated(gate):
    device = json.dumps(gate.request()["device"]).encode()
    layered = [
        b'{"device":%s,"request":{"regs":{"coppa":1}}}' % device,
        b'{"request":{"regs":{"coppa":1}},"device":%s}' % device,
        b'{"request":{"regs":{"coppa":1},"device":%s}}' % device,
        b'{"regs":{"coppa":0},"regs":{"coppa":1},"device":%s}' % device,
        b'{"regs":{"c\\u006fppa":1},"device":%s}' % device,
    ]
    assert gate.verdicts(gate.request(), *layered) == ["accept", *["opt_out"] * 5]


def test_a_vendors_id_in_the_ifa_is_found_among_requests_that_are_otherwise_alike(gate):
    own, fleeting = (gate.request({"ext": {"ifv": ifv}}) for ifv in ("0" + gate.ifa[1:], gate.ifa.upper()))
    assert gate.verdicts(own, fleeting, own) == ["accept", "no_device", "accept"]
    assert gate.verdicts(fleeting, own) == ["no_device", "accept"]


def test_one_broken_request_does_not_keep_its_like_from_being_taken(gate):
    scanner, good = Scanner(VENDOR), json.dumps(gate.request()).encode()
    broken = good[:-1] + b',"app":{"bundle":"\xff"}}'
    assert taken(broken, scanner=scanner) + taken(good, scanner=scanner) == [False, True]


def test_more_kinds_of_request_than_there_are_codes(gate):
    count = scanning.MOST_CODES + 500
    events = [gate.request({"lmt": at % 2, "devicetype": at}, app={"bundle": f"app{at}"}) for at in range(count)]
    sightings = gate.send(*events)
    assert sightings.verdict.tolist() == [Verdict.ACCEPT, Verdict.OPT_OUT] * (count // 2)
    assert len(set(sightings.publisher.tolist())) == count // 2 + 1
    scanner, records = Scanner(VENDOR), [json.dumps(event).encode() for event in events]
    assert not taken(*records, scanner=scanner)[-1]
    assert all(taken(*records[-500:], scanner=scanner))


@pytest.mark.parametrize("size", range(-2, 3))
def test_records_around_the_longest_that_it_takes(gate, size):
    record = json.dumps(gate.request(pad="")).encode()
    record = record[:-2] + "é".encode() * 30_000 + b"x" * (scanning.LONGEST + size - len(record) - 60_000) + b'"}'
    assert (taken(record), gate.verdict(record)) == ([size <= 0], "accept")


def test_which_exchanges_are_too_many_does_not_depend_on_earlier_batches(gate):
    wall = Wall(gate.secret, WallSettings())
    wall.scan()
    records = [json.dumps(gate.request(exchange=f"e{number}")).encode() for number in range(1_100)]
    wall.records([Records.of(records[::-1], 0, gate.now)])
    sightings = wall.records([Records.of(records, 0, gate.now)])
    names = [sightings.exchanges[at] for at in sightings.exchange]
    assert names == [f"e{number}" for number in range(1_000)] + ["other"] * 100


def test_a_damaged_cache_of_machine_code_is_made_again(tmp_path):
    program = "from geosim.streams.wall.reading.compiled import lines; lines.line_feeds(lines.np.zeros(1, 'u1')); "
    program += "print(len(lines._fill.stats.cache_hits))"

    def hits():
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return int(subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, check=True).stdout)

    assert hits() == 0
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(b"")
    assert (hits(), hits()) == (0, 1)

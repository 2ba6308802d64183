import gzip
import json

import pytest

from geosim.scoring.slots import SLOT_MS
from geosim.streams.wall.rules import limits


def text(event, **options):
    return json.dumps(event, **options).encode()


def test_a_record_holds_one_event_an_array_or_one_a_line(gate):
    one, flat = gate.request(), gate.flat()
    records = [
        text(one, indent=2),
        text([one, flat, 7], indent=1),
        text(one) + b"\r\n\n{broken\n" + text(flat),
        gzip.compress(text(one) + b"\n") + gzip.compress(text(flat)),
        b"[]",
        b"\xef\xbb\xbf" + text(one),
    ]
    sightings = gate.send(*records)
    assert sightings.offset.tolist() == [0, 1, 1, 1, 2, 2, 2, 3, 3, 5]
    assert sightings.verdict.tolist() == [0, 0, 0, 1, 0, 1, 0, 0, 0, 0]


def test_a_broken_record_is_one_malformed_event(gate):
    indented = text(gate.request(), indent=0)
    records = [None, b"", b" \n", b"null", b'"x"', b"\xff", indented[:-3], gzip.compress(indented)[:-6]]
    assert gate.verdicts(*records) == ["malformed"] * len(records)


def test_no_records_give_no_events(gate):
    assert len(gate.send()) == len(gate.send(b"[]")) == 0


def test_fields_that_are_not_read_never_matter(gate):
    events = [
        gate.request({"ua": [1]}, ip=7, count={}, place=[], context=[1], device_id="x"),
        gate.flat(user="x", device={"os": "ios"}, request="GET /", city=[], publisher={}),
        text(gate.flat(note="X")).replace(b"X", b"\xe9"),
    ]
    assert gate.send(*events).device.tolist() == [gate.device_key(gate.ifa)] * 3


@pytest.mark.parametrize("wrong", [{"ip": [1]}, {"lmt": {}}, {"ts": "soon"}, {"connectiontype": "?x"}], ids=str)
def test_an_impossible_shape_is_malformed(gate, wrong):
    assert gate.verdicts(gate.flat(**wrong), gate.request(wrong, **wrong)) == ["malformed"] * 2


def test_counts_are_positive_whole_numbers(gate):
    assert gate.send(*(gate.flat(count=n) for n in (None, 3, "4", "1,200"))).count.tolist() == [1, 3, 4, 1200]
    assert gate.verdicts(*(gate.flat(count=n) for n in (0, -1, 1.5, 2**40))) == ["malformed"] * 4


def test_the_first_reason_that_applies_is_given(gate):
    device = {"lmt": 1, "ifa": None, "connectiontype": 6, "ip": None}
    request = {"test": 1, "exchange": "b", "ts": gate.now + 600_001, "regs": 1}
    repairs = [
        ("malformed", request, {"regs": None}),
        ("opt_out", device, {"lmt": 0}),
        ("no_device", device, {"ifa": gate.ifa}),
        ("no_location", device, {"ip": "10.0.0.0"}),
        ("cellular", device, {"connectiontype": 2}),
        ("unroutable_ip", device, {"ip": "73.1.2.0"}),
        ("truncated_ip", device, {"ip": gate.ip}),
        ("excluded", request, {"exchange": "A"}),
        ("test", request, {"test": "0"}),
        ("future", request, {"ts": gate.now + 600_000}),
        ("accept", request, {}),
    ]
    for verdict, part, repair in repairs:
        assert gate.verdict(gate.request(device, **request), exchanges=("a",)) == verdict
        part.update(repair)


def test_every_spelling_of_a_time_gives_its_slot(gate):
    ms = 1_780_000_000_000  # 2026-05-28T20:26:40Z
    times = [ms, ms // 1000, ms * 1000, ms / 1000, str(ms), "2026-05-28T20:26:40Z", "2026-05-29 05:26:40+09:00"]
    events = [{"ts": ts, "request": gate.request()} for ts in times] + [gate.flat(ts=ts) for ts in times]
    assert set(gate.send(*events).slot.tolist()) == {ms // SLOT_MS}
    assert gate.send(gate.flat(ts="2026-05-29T05:26:40"), timezone="Asia/Tokyo").slot[0] == ms // SLOT_MS
    assert gate.send(gate.flat()).slot[0] == gate.now // SLOT_MS
    implausible = [0, 14102100, 20131021192300738, -5, "1970-01-01T00:00:00Z"]
    assert gate.verdicts([gate.flat(ts=ts) for ts in implausible]) == ["malformed"] * 5


def test_since_and_until_meet_exactly(gate):
    events = [gate.flat(ts=gate.now - 1), gate.flat(ts=gate.now), gate.flat()]
    assert gate.verdicts(*events, until=gate.now) == ["accept", "excluded", "excluded"]
    assert gate.verdicts(*events, since=gate.now) == ["excluded", "accept", "accept"]


def test_the_exchange_is_the_events_then_the_headers_then_the_inputs(gate):
    def names(*events, **options):
        sightings = gate.send(*events, **options)
        return [sightings.exchanges[at] for at in sightings.exchange]

    events = {"exchange": "A", "request": gate.request()}, gate.flat(exchange="a"), gate.flat(), b"broken"
    assert names(*events, headers=[("exchange", b"h")], sender="t") == ["a", "a", "h", "h"]
    assert names(*events, sender="t") == ["a", "a", "t", "t"]
    unsafe = [gate.ifa, gate.ip, "2601:6::1", "a99f214a", "36070", "x" * 41, "a\nb"]
    assert names(*(gate.flat(exchange=name) for name in [*unsafe, "33across"])) == ["other"] * 7 + ["33across"]


def test_each_limit_refuses_just_past_its_value(gate):
    def padded(filler):
        return text(gate.request(unread="@")).replace(b'"@"', filler)

    def sized(size):
        return padded(b'"' + b"x" * (size - len(padded(b'""'))) + b'"')

    def nested(depth):
        return padded(b"[" * (depth - 1) + b"]" * (depth - 1))

    within = [sized(limits.EVENT_BYTES), nested(limits.NESTING), padded(text("[" * 5000)), padded(text([[]] * 5000))]
    assert gate.verdicts(*within) == ["accept"] * 4
    beyond = [
        sized(limits.EVENT_BYTES + 1),
        nested(limits.NESTING + 1),
        nested(100_000),
        gzip.compress(sized(1000) + b" " * limits.RECORD_BYTES, 1),
        text([{}] * (limits.RECORD_EVENTS + 1)),
    ]
    assert gate.verdicts(*beyond) == ["malformed"] * 5
    assert gate.verdicts(b"\n".join([sized(700_000)] * 2)) == ["accept"] * 2

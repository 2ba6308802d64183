"""Kafka records whose events stand under a key, or are flat with signals of their own."""

import json

from geosim.scoring.slots import SLOT_MS

NOON_MS = 1_779_969_600_000


def test_an_event_under_the_envelope_is_judged_as_it_is_alone(gate):
    events = [
        gate.request(),
        gate.request({"lmt": 1}),
        gate.flat(),
        gate.flat(regs={"coppa": 1}),
        gate.request({"ip": 7}),
    ]
    alone = gate.verdicts(*events)
    assert alone == ["accept", "opt_out", "accept", "opt_out", "malformed"]
    assert gate.verdicts(*({"payload": event} for event in events), envelope="payload") == alone
    assert gate.verdicts(*({"payload": json.dumps(event)} for event in events), envelope="payload") == alone
    assert gate.verdicts(*({"a": {"b": event}} for event in events), envelope="a.b") == alone
    assert gate.verdicts({"payload": events}, envelope="payload") == alone
    assert gate.verdicts(*events, envelope="payload") == alone


def test_without_the_option_a_wrapped_event_is_not_half_read(gate):
    assert gate.verdicts({"payload": gate.request()}, {"payload": gate.flat()}) == ["no_device"] * 2


def test_an_envelope_gives_its_time_exchange_and_refusal_but_no_address(gate):
    outer = {"timestamp": NOON_MS, "exchange": "alpha", "ip": "98.14.201.7"}
    sent = gate.send(outer | {"value": gate.request()}, outer | {"value": gate.flat()}, envelope="value")
    assert sent.slot.tolist() == [NOON_MS // SLOT_MS] * 2
    assert sent.exchanges == ["alpha"]
    assert sent.location.tolist() == [gate.location_key(gate.ip)] * 2
    refusing = ({"lmt": 1, "value": event} for event in (gate.request({"lmt": 0}), gate.flat(lmt=0)))
    assert gate.verdicts(*refusing, envelope="value") == ["opt_out"] * 2


def test_objects_with_nothing_between_them_are_events_each(gate):
    assert gate.verdicts(json.dumps(gate.request()).encode() * 3) == ["accept"] * 3


def test_a_flag_that_looks_like_a_refusal_bars_a_flat_event(gate):
    flags = {"is_lat": 1}, {"has_consent": False}, {"is_lat": 0}, {"has_consent": True}
    assert gate.verdicts(*(gate.flat(**flag) for flag in flags)) == ["opt_out", "opt_out", "accept", "accept"]


def test_the_buyer_is_no_device(gate):
    events = ({"advertiser_id": given, "ip": gate.ip} for given in (55, gate.ifa))
    assert gate.verdicts(*events) == ["no_device", "accept"]

import json

import pytest

from geosim.scoring.slots import SLOT_MS
from geosim.streams.bidder.requests import RequestReader

GRANTS = "CQlLSIAQlLSIAEsABBENCMFgAP_AAAAAAAYgGEwAQGEgAAAA.IGEwAQGEgAAA"
"""But not precise location."""
GRANTS_LOCATION = GRANTS.replace("Fg", "Fo")
DENIES = GRANTS.replace("AP_", "AN_")
HERE = {"lat": 40.7580, "lon": -73.9855}
US_ALLOWS, US_REFUSES = "DBABLA~CVQqAAAAAABY.QA", "DBABLA~CVQpAAAAAABY"


def both_forms(gate, signals):
    """The same signals in a flat event, and in a request as OpenRTB 2.6 and 2.5 place them."""

    def part(*names):
        return {name: signals[name] for name in names if name in signals}

    device = {**part("lmt", "dnt"), "ext": part("atts"), "geo": part("country")}
    regs, user = part("coppa", "gdpr", "us_privacy", "gpp", "gpp_sid", "gpc"), part("consent")
    newer = gate.request(device, regs=regs, user=user)
    return gate.flat(**signals), newer, gate.request(device, regs={"ext": regs}, user={"ext": user})


@pytest.mark.parametrize(
    "signals",
    [
        {"lmt": False, "dnt": "false", "coppa": None, "gpc": "0", "atts": "3", "us_privacy": ""},
        {"us_privacy": "1---"},
        {"gdpr": 0, "country": "DEU"},
        {"gdpr": "1", "consent": GRANTS},
        {"country": "gb", "consent": GRANTS},
        {"gdpr": 1, "gpp": f"DBABMA~{GRANTS}", "gpp_sid": [2]},
        {"gpp_sid": "[2]", "consent": GRANTS},
        {"gpp": US_REFUSES, "gpp_sid": [-1]},
        {"gdpr": 1, "consent": "CO" + GRANTS[2:22] + "C" + GRANTS[23:]},  # policy 2, from before it ended
        {"gdpr": 1, "consent": GRANTS.replace("QlLSIA", "QQLSIA").partition(".")[0]},  # from before TCF 2.3
        {"gdpr": 0, "consent": DENIES},
        {"consent": "${GDPR_CONSENT}"},
        {"gpp_sid": [6], "us_privacy": "1YNN"},
    ],
    ids=str,
)
def test_signals_that_allow(gate, signals):
    assert gate.verdicts(*both_forms(gate, signals)) == ["accept"] * 3


@pytest.mark.parametrize(
    "signals",
    [
        {"dnt": True},
        {"coppa": "1"},
        {"atts": 0},
        {"lmt": "perhaps"},
        {"us_privacy": "${US_PRIVACY}"},
        {"country": "NO"},
        {"gdpr": "perhaps"},
        {"gdpr": 1, "consent": GRANTS[:40]},
        {"gdpr": 1, "consent": GRANTS[:23] + "A" + GRANTS[24:]},  # not service-specific
        {"gdpr": 1, "consent": GRANTS + "A" * 9000},
        {"gdpr": 1, "consent": GRANTS.partition(".")[0]},  # no disclosed vendors
        {"gdpr": 1, "consent": GRANTS.partition(".")[0] + ".IAAA"},  # ours is not among them
        {"consent": DENIES},
        {"gpp_sid": [6]},
        {"gdpr": 0, "gpp": f"DBABMA~{DENIES}"},
        {"gpp": f"DBABMA~{GRANTS}", "consent": DENIES},
        {"gpp": US_ALLOWS, "gpp_sid": [7, 8]},
        {"gpp": US_ALLOWS + "~more"},
        {"gpp": "DBABDA~AAAA", "gpp_sid": [5]},  # a section that the wall cannot read
        {"gpp_sid": [7]},
    ],
    ids=lambda signals: str(signals)[:60],
)
def test_signals_that_bar_the_event_and_retract_nothing(gate, signals):
    events = both_forms(gate, signals)
    assert gate.verdicts(*events) == ["opt_out"] * 3
    sightings = gate.send(*events)
    assert not sightings.refusal.any()
    assert not sightings.device.any()


@pytest.mark.parametrize("signals", [{"lmt": "true"}, {"gpc": 1}, {"us_privacy": "1yyn"}, {"gpp": US_REFUSES}], ids=str)
def test_a_devices_own_refusal_carries_its_key_and_no_location(gate, signals):
    sightings = gate.send(*both_forms(gate, signals))
    assert sightings.refusal.all()
    assert set(sightings.device.tolist()) == {gate.device_key(gate.ifa)}
    assert not sightings.location.any()


def test_a_refusal_reaches_no_further_than_its_arrival(gate):
    times = gate.now - 3 * SLOT_MS, None, gate.now + 999 * SLOT_MS
    slots = gate.send(*(gate.flat(lmt=1, ts=ts) for ts in times)).slot
    assert (slots - gate.now // SLOT_MS).tolist() == [-3, 0, 0]


def test_without_a_vendor_id_nothing_is_consent(gate):
    assert gate.verdict(gate.flat(gdpr=1, consent=GRANTS), tcf_vendor=None) == "opt_out"


def test_of_two_places_for_a_signal_the_stricter_holds(gate):
    events = [
        gate.request(regs={"gdpr": 0, "ext": {"gdpr": 1}}),
        gate.request(regs={"us_privacy": "1YNN", "ext": {"us_privacy": "1YYN"}}),
        gate.request(regs={"gdpr": 1}, user={"consent": GRANTS, "ext": {"consent": DENIES}}),
        {"device_id": "a", "ip": gate.ip, "request": gate.request({"lmt": 1})},
        {"regs": {"coppa": 1}, "request": gate.request()},
    ]
    assert gate.verdicts(*events) == ["opt_out"] * 5


def layered(gate, part):
    """Events in which `part` is the only place with a signal."""
    device = gate.request()["device"]
    return [
        {"device": device, "context": part},
        {"device": device, "openrtb": {"request": {"context": part}}},
        {"device": device, "request": {"device": device, "regs": {"coppa": 0}}, "context": part},
        {"request": gate.request(), **part},
        {"openrtb": {"request": {"context": {"device": device}}}, **part},
        gate.flat(**part),
        gate.flat(context=part),
        {"maid": gate.ifa, "ip": gate.ip, "ext": "text", "request": part},
    ]


@pytest.mark.parametrize(
    ("part", "verdict", "retracts"),
    [
        ({"regs": {"coppa": 0, "us_privacy": "1YNN"}, "device": {"lmt": 0}}, "accept", False),
        ({"regs": {"gdpr": 1}, "user": {"consent": GRANTS}}, "accept", False),
        ({"ext": {"privacy_treatments": {"allow_user_data_collection": True}}}, "accept", False),
        ({"regs": {"coppa": 1}}, "opt_out", False),
        ({"regs": {"gdpr": 1}, "user": {"consent": DENIES}}, "opt_out", False),
        ({"device": {"ext": {"atts": 2}}}, "opt_out", False),
        ({"device": {"geo": {"country": "FRA"}}}, "opt_out", False),
        ({"user": {"ext": {"gdpr": 1}}}, "opt_out", False),
        ({"ext": {"privacy_treatments": {"allow_user_data_collection": False}}}, "opt_out", False),
        ({"ext": {"privacy_treatments": {"device_storage_restriction_reason": [1]}}}, "opt_out", False),
        ({"device": {"lmt": 1}}, "opt_out", True),
        ({"lmt": 1}, "opt_out", True),
        ({"regs": {"ext": {"gpp": US_REFUSES}}}, "opt_out", True),
        ({"user": {"ext": {"us_privacy": "1YYN"}}}, "opt_out", True),
    ],
    ids=lambda given: str(given)[:50],
)
def test_a_signal_in_any_layer_holds_for_the_wall_and_for_a_bidder(gate, part, verdict, retracts):
    events = layered(gate, part)
    sightings = gate.send(*events)
    assert gate.verdicts(*events) == gate.verdicts(events) == [verdict] * len(events)
    assert sightings.refusal.tolist() == [retracts] * len(events)
    assert set(sightings.device.tolist()) == {gate.device_key(gate.ifa) * (retracts or verdict == "accept")}
    bidder, expected = RequestReader(777), gate.ifa.encode() if verdict == "accept" else None
    for event in events[:5] * 2:  # The second time, its scanner knows the code.
        assert bidder.permitted_device(json.dumps(event).encode(), "") == expected


def test_an_id_withheld_in_one_layer_is_not_taken_from_another(gate):
    assert gate.verdict(gate.request(context={"device": {"ifa": "0000-0000"}})) == "opt_out"


def test_googles_signals_are_fields_of_flat_events_too(gate):
    allowing = [{"allow_user_data_collection": "true"}, {"non_personalized_ads_reason": []}]
    barring = [{"allow_user_data_collection": 0}, {"non_personalized_ads_reason": [2]}]
    assert gate.verdicts(*(gate.flat(**one) for one in allowing + barring)) == ["accept"] * 2 + ["opt_out"] * 2


@pytest.mark.parametrize(
    ("refusing", "allowing"),
    [
        ({"gdpr": 1, "consent": GRANTS}, {"gdpr": 1, "consent": GRANTS_LOCATION}),
        ({"gpp": f"DBABMA~{GRANTS}"}, {"gdpr": 0, "consent": GRANTS}),
        ({"gpp": "DBABBg~BVqmqoCA.QA"}, {"gpp": "DBABBg~BVqqqoCA.QA"}),
    ],
)
def test_a_refusal_of_precise_location_keeps_coordinates_from_becoming_a_cell_or_a_city(gate, refusing, allowing):
    def events(signals):
        return gate.request({"geo": HERE}, **signals), gate.flat(**HERE, **signals)

    assert gate.verdicts(*events(allowing), location="cell") == ["accept"] * 2
    assert gate.verdicts(*events(refusing), location="cell") == ["opt_out"] * 2
    assert not gate.send(*events(refusing), location="cell").refusal.any()
    assert gate.verdicts(*events(refusing)) == ["accept"] * 2
    assert gate.verdict(gate.flat(ip=None, **HERE, **refusing)) == "opt_out"
    assert gate.send(gate.flat(place="P", **HERE, **refusing), location="cell").location == gate.location_key("P")
    assert gate.send(*events(allowing), cities=True).city.all()
    assert not gate.send(*events(refusing), cities=True).city.any()
    assert gate.send(gate.flat(city="Boston", state="MA", **HERE, **refusing), cities=True).city == 4930956
    assert gate.verdicts(*events(refusing), sensitive_places=("40.7580,-73.9855,200",)) == ["excluded"] * 2

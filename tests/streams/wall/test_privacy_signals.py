import pytest

from geosim.scoring.slots import SLOT_MS

GRANTS = "CQlLSIAQlLSIAEsABBENCMFgAP_AAAAAAAYgGEwAQGEgAAAA"
DENIES = "CQlLSIAQlLSIAEsABBENCMFgAN_AAAAAAAYgGEwAQGEgAAAA"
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

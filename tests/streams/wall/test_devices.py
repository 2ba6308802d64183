import hashlib

import pytest

from geosim.scoring.kinds import DeviceKind
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.rules.devices import devices
from geosim.streams.wall.rules.ids import ZERO_UUID, canonical_device, device_forms

IFA = "6513270e-269e-4d37-b2a7-4de452e6b438"
SPELLINGS = {
    **dict.fromkeys([IFA, IFA.upper(), IFA.replace("-", ""), f" {IFA}\r", f"{{{IFA.upper()}}}"], IFA),
    **{text: text for text in ("00123", "123", "0", "AbC", "buyeruid:AbC", "userid:ex:7", "z" * 36, "é" * 36)},
    "DPIDMD5:" + "AB" * 16: "dpidmd5:" + "ab" * 16,
    **dict.fromkeys(["", "NULL", "undefined", "[IDFA]", "${IFA}", "%%ADID%%", "__IDFA__", "%7Bifa%7D"]),
    **dict.fromkeys([ZERO_UUID, "0" * 32, "0000-0000", "buyeruid:0", "1.23457E+18", "x" * 513, "\ud800"]),
    **dict.fromkeys([hashlib.md5(ZERO_UUID.encode()).hexdigest(), "dpidsha1:" + hashlib.sha1().hexdigest()]),
}


def test_an_id_has_one_canonical_form_alone_and_in_a_column():
    assert {text: canonical_device(text) for text in SPELLINGS} == SPELLINGS
    assert devices(Texts.of(list(SPELLINGS))).tolist() == [form or "" for form in SPELLINGS.values()]
    assert all(canonical_device(form) == form for form in SPELLINGS.values() if form)


@pytest.mark.parametrize(
    ("device", "user", "expected"),
    [
        ({"ifa": IFA, "dpidmd5": "ab" * 16}, {"buyeruid": "B"}, IFA),
        ({"dpidmd5": "ab" * 16, "dpidsha1": "CD" * 20}, {"buyeruid": "B"}, "dpidsha1:" + "cd" * 20),
        ({"ifa": "{ifa}", "dpidmd5": "0" * 32}, {"buyeruid": "B", "id": "U"}, "buyeruid:B"),
        ({"ifa": IFA, "ext": {"ifa_type": "sessionid"}}, {"buyeruid": "0", "id": 77}, "userid:ex:77"),
        ({"ifa": IFA, "ext": {"ifv": IFA.upper()}}, None, None),
        ({"ifa": "buyeruid:B"}, None, None),
        ({"ifa": "Tv-7Q"}, None, "Tv-7Q"),
        ({}, {"id": "U", "ext": {"eids": [{"mm": 5, "uids": [{"id": "U"}]}]}}, None),
        ({}, {"id": "U", "eids": "unread"}, "userid:ex:U"),
    ],
)
def test_the_first_usable_id_is_the_device(gate, device, user, expected):
    request = gate.request({"ifa": None, **device}, user=user, exchange="Ex")
    assert gate.verdict(request) == ("accept" if expected else "no_device")
    assert gate.send(request).device[0] == (gate.device_key(expected) if expected else 0)


@pytest.mark.parametrize("zeros", [ZERO_UUID, "0" * 32, "0000-0000", "0"])
def test_a_zeroed_ifa_is_a_refusal_with_no_fallback(gate, zeros):
    request = gate.request({"ifa": zeros, "lmt": 1}, user={"buyeruid": "B"})
    assert gate.verdicts(request, gate.request({"ifa": zeros})) == ["opt_out"] * 2
    assert not gate.send(request).refusal.any()


def test_a_number_is_the_same_flat_id_as_its_digits(gate):
    sightings = gate.send(*(gate.flat(device_id=given) for given in (123, 123.0, "123", "00123")))
    assert sightings.device.tolist() == [gate.device_key("123")] * 3 + [gate.device_key("00123")]


def test_erasure_forms_cover_each_way_that_an_ifa_is_hashed(gate):
    forms = device_forms(IFA)
    assert forms[0] == IFA
    keys = set(gate.secret.devices.keys(forms).tolist())
    for spelling in (IFA, IFA.upper(), IFA.replace("-", ""), IFA.replace("-", "").upper()):
        for name in ("md5", "sha1"):
            digest = hashlib.new(name, spelling.encode()).hexdigest().upper()
            assert gate.send(gate.request({"ifa": None, f"dpid{name}": digest})).device[0] in keys
    assert device_forms("buyeruid:B") == ["buyeruid:B"]


def test_short_ids_in_a_column_follow_the_rule_for_one():
    texts = ["0", "007", "u12", "U_1-2", "-1", "1.5E+10", "0" * 16, "0-0", " 12", "null", "a" * 31 + "1", "ip:1", ""]
    assert devices(Texts.of(texts)).tolist() == [canonical_device(text) or "" for text in texts]


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        (DeviceKind.PHONE, [1, 4, "4", 4.0, "Smartphone", "HIGHEND_PHONE"]),
        (DeviceKind.TABLET, [5, "tablet"]),
        (DeviceKind.COMPUTER, [2, "Desktop"]),
        (DeviceKind.TV, [3, 7, "Connected TV", "set-top box"]),
        (DeviceKind.OTHER, [6, 8, 501, "console"]),
        (DeviceKind.UNKNOWN, [None, 0, "", "unknown", "${DEVICE_TYPE}", [4], {"a": 1}]),
    ],
)
def test_a_devices_kind_comes_from_its_type_and_never_changes_a_verdict(gate, kind, spellings):
    for given in spellings:
        newest = {"openrtb": {"request": {"context": {"device": gate.request({"type": given})["device"]}}}}
        sightings = gate.send(gate.request({"devicetype": given}), newest, gate.flat(device_type=given))
        assert (sightings.device_kind.tolist(), sightings.verdict.any()) == ([kind] * 3, False)

import ipaddress
import random

import h3
import pytest

from geosim.streams.wall.options import wall_settings

HERE = {"lat": 40.7580, "lon": -73.9855}
CELL = h3.latlng_to_cell(40.7580, -73.9855, 9)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("10.0.0.1, unknown, 73.1.2.3:80, 74.1.2.3", "73.1.2.3"),
        (" 73.1.2.3 ", "73.1.2.3"),
        ("::FFFF:4901:203", "73.1.2.3"),
        ("[2601:646:8a00:3c71::1]:443", "2601:646:8a00:3c71::/64"),
        ("2601:646:8a00:3c00::1", "2601:646:8a00:3c00::/64"),
        ("2601:646:8a00:3c00::/64", "2601:646:8a00:3c00::/64"),
    ],
)
def test_an_address_has_one_canonical_form(gate, given, expected):
    sightings = gate.send(gate.request({"ip": given}), gate.flat(ip=given))
    assert sightings.location.tolist() == [gate.location_key(expected)] * 2


@pytest.mark.parametrize(
    ("verdict", "addresses"),
    [
        ("no_location", ["", "unknown", "73.1.2", "73.1.2.256", "73.1.2.3\0", "073.1.2.3", "1," * 9999]),
        ("unroutable_ip", ["127.0.0.1", "169.254.1.1", "224.0.0.5", "192.0.2.4", "10.0.0.0", "10.1.2.*"]),
        ("unroutable_ip", ["::1", "fe80::1%eth0", "fd00::1", "ff02::1", "2001:db8::1", "::ffff:10.0.0.1"]),
        ("truncated_ip", ["73.1.2.*", "73.1.*.*", "73.1.2.xxx", "73.1.2.0/24", "73.1.2.0, 74.1.2.3", "2601:6::"]),
    ],
)
def test_useless_addresses_get_their_reason(gate, verdict, addresses):
    assert gate.verdicts(*(gate.flat(ip=ip) for ip in addresses)) == [verdict] * len(addresses)


def test_routability_agrees_with_the_standard_library(gate):
    rng = random.Random(1)
    addresses = [ipaddress.IPv4Address(rng.getrandbits(32) | 1) for _ in range(5000)]
    expected = ["accept" if ip.is_global and not ip.is_multicast else "unroutable_ip" for ip in addresses]
    assert gate.verdicts([gate.flat(ip=str(ip)) for ip in addresses]) == expected


def test_a_flat_event_falls_back_from_address_to_place_to_cell(gate):
    events = [
        gate.flat(ip=ip, place=place, **HERE) for ip, place in [(gate.ip, "P"), ("10.0.0.1", "P"), (None, "null")]
    ]
    assert gate.send(*events).location.tolist() == [gate.location_key(name) for name in (gate.ip, "P", CELL)]


def test_a_request_gives_a_cell_only_when_asked(gate):
    assert gate.verdict(gate.request({"ip": None, "geo": HERE})) == "no_location"
    request = gate.request({"geo": {"lat": "40.7580", "lon": -73.9855}})
    assert gate.send(request, {"request": request}, location="cell").location.tolist() == [gate.location_key(CELL)] * 2
    coarse = gate.send(gate.flat(place="P", **HERE), location="cell", cell_resolution=5)
    assert coarse.location[0] == gate.location_key(h3.latlng_to_cell(*HERE.values(), 5))


@pytest.mark.parametrize("geo", [None, {"lat": 0, "lon": 0}, {"lat": 91, "lon": 3}, {**HERE, "type": 2}])
def test_default_impossible_and_derived_coordinates_are_no_place(gate, geo):
    assert gate.verdict(gate.request({"geo": geo}), location="cell") == "no_location"


@pytest.mark.parametrize(
    ("geo", "is_a_cell", "is_a_city"),
    [
        ({"type": 1, "ipservice": 3, "accuracy": 500, "lastfix": 3600}, True, True),
        ({"type": "gps", "accur": "12.5", "lastfix": None}, True, True),
        ({"type": 0, "ipservice": 0, "accuracy": -1}, True, True),
        ({"type": 2}, False, True),
        ({"type": "IP"}, False, True),
        ({"ipservice": 3}, False, True),
        ({"ipserv": 1}, False, True),
        ({"accuracy": 500.5}, False, True),
        ({"accur": "20000"}, False, True),
        ({"type": 3}, False, False),
        ({"lastfix": 3601}, False, False),
    ],
    ids=str,
)
def test_coordinates_are_a_visit_only_if_the_device_measured_them_closely_and_lately(gate, geo, is_a_cell, is_a_city):
    columns = {"geo_type" if name == "type" else name: value for name, value in geo.items()}
    events = gate.request({"geo": HERE | geo}), gate.flat(**HERE, **columns)
    verdict = "accept" if is_a_cell else "no_location"
    assert gate.verdicts(*events, location="cell") == [verdict] * 2
    assert gate.verdict(gate.flat(ip=None, **HERE, **columns)) == verdict
    assert (gate.send(*events, cities=True).city != 0).tolist() == [is_a_city] * 2


def test_a_wide_fix_will_do_for_a_wider_cell(gate):
    event = gate.flat(**HERE, accuracy=3000)
    assert [gate.verdict(event, location="cell", cell_resolution=n) for n in (6, 7)] == ["accept", "no_location"]


def test_the_shape_of_coordinates_matters_only_when_they_are_read(gate):
    events = gate.request({"geo": {"lat": [1], "lon": 2}}), gate.flat(lat={"a": 1}, lon=2)
    assert gate.verdicts(*events) == ["accept"] * 2
    assert gate.verdicts(*events, location="cell") == ["malformed"] * 2


def test_location_bits_keep_the_top_of_the_key(gate):
    assert gate.send(gate.flat(), location_bits=12).location[0] == gate.location_key(gate.ip) >> 52 << 52


def test_the_range_file_excludes_addresses(gate, tmp_path):
    path = tmp_path / "ranges.csv"
    path.write_text("\ufeffrange,country\r\n73.1.0.0/16,GB\r\n\r\n# relays\n74.0.0.5 - 74.0.0.9\n2601:6:7:8::99\n")
    ranges = wall_settings(exclude_ranges=path).excluded_ranges
    inside = ["73.1.255.255", "74.0.0.5", "74.0.0.9:80", "2601:6:7:8::1"]
    outside = ["73.2.0.1", "74.0.0.4", "74.0.0.10", "2601:6:7:9::99"]
    verdicts = gate.verdicts([gate.flat(ip=ip) for ip in inside + outside], excluded_ranges=ranges)
    assert verdicts == ["excluded"] * 4 + ["accept"] * 4


def test_sensitive_places_are_ids_cells_or_circles_whatever_the_location(gate, tmp_path):
    path = tmp_path / "places.txt"
    path.write_text(f"clinic-7\n{h3.latlng_to_cell(48.85, 2.35, 6)}\n40.7580,-73.9855,200,a shelter\n5.0,180.0,900\n")
    places = wall_settings(sensitive_places=path).sensitive_places
    inside = [
        gate.flat(place="Clinic-7"),
        gate.flat(lat=48.85, lon=2.35),
        gate.flat(lat=5, lon=-179.995),
        gate.request({"geo": {"lat": 40.7597, "lon": -73.9855}}),
    ]
    outside = [gate.flat(place="clinic-8"), gate.request({"geo": {"lat": 40.7599, "lon": -73.9855}})]
    assert gate.verdicts(*inside, *outside, sensitive_places=places) == ["excluded"] * 4 + ["accept"] * 2

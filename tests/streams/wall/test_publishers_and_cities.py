import h3
import pytest

from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.keys.publishers import publisher_keys
from geosim.streams.wall.wall import Wall

CHICAGO, NEW_YORK, SPRINGFIELD_IL = 4887398, 5128581, 4250542


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"app": {"id": "7", "bundle": "Com.Example.News"}, "site": {"domain": "a.com"}}, "com.example.news"),
        ({"site": {"id": "7", "domain": "https://www.Example.com/"}}, "example.com"),
        ({"app": {"bundle": "", "id": 7, "publisher": {"id": "p"}}}, "7"),
        ({"site": {"domain": ["x"], "id": {"id": 1}, "publisher": {"id": "P"}}}, "p"),
        ({"app": {"bundle": 123456, "id": "7"}}, "123456"),
        ({"app": {"bundle": "${BUNDLE}"}}, None),
        ({"app": ["x"], "site": 3}, None),
        ({"app": {"bundle": {"a": 1}, "publisher": []}}, None),
        ({}, None),
    ],
)
def test_a_requests_publisher(gate, fields, name):
    sightings = gate.send(gate.request(**fields))
    assert sightings.verdict[0] == 0
    assert sightings.publisher[0] == (publisher_keys(gate.secret, [name])[0] if name else 0)


def test_publishers_in_every_form_and_only_of_accepted_events(gate):
    context = {"device": gate.request()["device"], "app": {"pub": {"id": "NEWS"}}}
    events = [{"openrtb": {"request": {"context": context}}}, gate.flat(publisher=" News ")]
    events += [gate.flat(publisher="news", lmt=1), gate.flat(publisher={"a": 1})]
    [key] = publisher_keys(gate.secret, ["news"]).tolist()
    assert gate.send(*events).publisher.tolist() == [key, key, 0, 0]
    assert gate.verdicts(*events) == ["accept", "accept", "opt_out", "accept"]


def test_typed_places_have_the_keys_that_events_store(gate):
    events = [{"ip": gate.ip}, {"ip": "2600:1700:1:2::9"}, {"place": "Venue 7"}, {"lat": 40.75, "lon": -73.98}]
    stored = gate.send(*({"device_id": "d", **event} for event in events), location_bits=40).location
    wall = Wall(gate.secret, WallSettings(location_bits=40))
    typed = [f" {gate.ip}", "2600:1700:1:2::/64", "Venue 7", "40.75, -73.98", h3.latlng_to_cell(40.75, -73.98, 9)]
    assert wall.location_keys(typed).tolist() == [*stored.tolist(), stored[-1]]
    with pytest.raises(GeosimError, match=r"^Place number 2 .* unroutable_ip\.$"):
        wall.location_keys(["venue", "10.0.0.1"])


@pytest.mark.parametrize(
    ("geo", "city"),
    [
        ({"lat": 41.88, "lon": -87.63, "type": 2}, CHICAGO),
        ({"lat": "40.65", "lon": "-73.95", "city": "Chicago"}, NEW_YORK),
        ({"city": "springfield", "region": "US-IL", "country": "USA"}, SPRINGFIELD_IL),
        ({"lat": 37.751, "lon": -97.822, "type": 2}, 0),
        ({"lat": 38, "lon": -97}, 0),
        ({"lat": 37.751, "lon": -97.822, "city": "Chicago"}, CHICAGO),
        ({"lat": 30.5, "lon": -40.5}, 0),
        ({"lat": [], "lon": {}, "city": 5, "region": []}, 0),
        (None, 0),
    ],
)
def test_a_requests_city(gate, geo, city):
    sightings = gate.send(gate.request({"geo": geo}), cities=True)
    assert (sightings.verdict[0], sightings.city[0]) == (0, city)


def test_cities_are_off_by_default_and_only_of_accepted_events(gate):
    events = gate.flat(city="Chicago"), gate.flat(lat=41.88, lon=-87.63), gate.flat(city="Chicago", dnt=1)
    assert gate.send(*events).city is None
    assert gate.send(*events, cities=True).city.tolist() == [CHICAGO, CHICAGO, 0]

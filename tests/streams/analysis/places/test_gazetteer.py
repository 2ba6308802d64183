import numpy as np
import pytest

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.gazetteer.names import names
from geosim.streams.wall.gazetteer.towns import gazetteer


def labels(cities):
    return [gazetteer().label(city) if city else None for city in cities]


def test_districts_fold_into_their_city_and_neighbours_do_not():
    points = {
        "New York City, NY": [(40.758, -73.9855), (40.65, -73.95), (40.68, -73.83), (40.85, -73.87), (40.58, -74.15)],
        "Los Angeles, CA": [(34.0983, -118.3267)],
        "Newark, NJ": [(40.7357, -74.1724)],
        "Oakland, CA": [(37.8044, -122.2712)],
        "Saint Paul, MN": [(44.9537, -93.09)],
        None: [(30.5, -40.5), (90, 180), (-90, -180)],
    }
    for city, some in points.items():
        for _ in range(2):  # The second time, the tiles are remembered.
            assert labels(gazetteer().at(*np.array(some, float).T).tolist()) == [city] * len(some)


@pytest.mark.parametrize(
    ("spellings", "city"),
    [
        (["St. Louis", "Saint Louis", "ST LOUIS MO", "st. louis, Missouri, USA"], "St. Louis, MO"),
        (["New York", "NYC", "Brooklyn", "Manhattan", "Bronx, NY 10451"], "New York City, NY"),
        (["Springfield", "Springfield (MO)"], "Springfield, MO"),
        (["Springfield, IL", "Springfield Illinois"], "Springfield, IL"),
        (["Washington, D.C.", "Washington DC"], "Washington, DC"),
        (["Richmond, CA"], "Richmond, CA"),
        (["London, ON", "London, Canada"], "London, Canada"),
        (["München", "Munich, DE"], "Munich, Germany"),
        (["ATL", "Springfield, HI", "Nowhere Town", "", ","], None),
    ],
)
def test_names(spellings, city):
    for name in spellings:
        assert labels(names().cities(name)[:1] or [0]) == [city]


def test_a_country_field_is_not_a_state():
    assert labels(names().cities("Windsor", "CA")[:1]) == ["Windsor, CA"]
    assert labels(names().cities("Windsor", "", "CA")[:1]) == ["Windsor, Canada"]


def test_regions():
    towns = [gazetteer().by_id[names().cities(name)[0]] for name in ("Austin", "Honolulu", "Fresno", "Toronto")]
    for region, inside in {"continental-us": "1010", "usa": "1110", "Texas, Canada": "1001", "US-CA": "0010"}.items():
        assert "".join(str(int(names().region(region)(town))) for town in towns) == inside
    for region in "CA", "Atlantis":
        with pytest.raises(GeosimError, match="--region"):
            names().region(region)

import msgspec
import pytest

from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.options import wall_settings


def test_settings_survive_json_and_equal_meanings_compare_equal():
    one = wall_settings(exchanges=["B", "a"], since="2026-05-29T05:26:40", timezone="Asia/Tokyo")
    other = wall_settings(exchanges=["a", "b", "a"], since="1780000000", timezone="Asia/Tokyo")
    assert one == other == msgspec.json.decode(msgspec.json.encode(one), type=WallSettings)
    assert wall_settings(timezone="utc") == WallSettings()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"location": "gps"}, "--location"),
        ({"cell_resolution": 16}, "--cell-resolution"),
        ({"location_bits": 0}, "--location-bits"),
        ({"tcf_vendor": 0}, "--tcf-vendor"),
        ({"since": "yesterday"}, "--since"),
        ({"since": "2026-02-01", "until": "2026-01-01"}, "earlier"),
        ({"timezone": "Mars/Olympus"}, "--timezone"),
        ({"exclude_ranges": "no/such/file"}, "Cannot read"),
    ],
)
def test_a_wrong_option_is_named(options, named):
    with pytest.raises(GeosimError, match=named):
        wall_settings(**options)


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("exclude_ranges", "10.0.0.0/8\n73.1234.0.0/16"),
        ("sensitive_places", "clinic\n73.1234,-12.5678"),
        ("sensitive_places", "name,lat,lon\nclinic,73.1234,-12.5678"),
    ],
)
def test_a_bad_line_in_a_list_is_named_but_not_quoted(tmp_path, option, text):
    (tmp_path / "list").write_text(text)
    with pytest.raises(GeosimError, match="Line 2") as caught:
        wall_settings(**{option: tmp_path / "list"})
    assert "73.1234" not in str(caught.value)
    assert caught.value.__suppress_context__

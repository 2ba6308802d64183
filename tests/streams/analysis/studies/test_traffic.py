import json
from collections import Counter

import click
import pyarrow.csv
import pyarrow.parquet
import pytest


def request(ifa, exchange, lat=40.7128, lon=-74.0061, **device):
    return {
        "exchange": exchange,
        "device": {"ifa": ifa, "ip": "81.2.69.142", "geo": {"lat": lat, "lon": lon}, **device},
    }


def test_volumes_are_the_generators(run, requests, batch):
    found = run("study", "traffic", requests, "--json")
    assert {name: entry["requests"] for name, entry in found["exchanges"].items()} == Counter(batch.exchange)
    devices = Counter(dict(zip(batch.device, batch.exchange, strict=True)).values())
    assert {name: entry["devices"] for name, entry in found["exchanges"].items()} == devices
    assert (set(found["device_types"]), set(found["operating_systems"])) == ({"phone", "tablet"}, {"iOS", "Android"})
    assert sum(found["coordinates"].values()) == found["requests"] == len(batch)


def test_fields_overlap_and_coordinates_of_requests_in_any_wrapping(run, write):
    site = {"site": {"domain": "news.example", "page": "https://news.example/a"}, "imp": [{"banner": {"w": 320}}]}
    cookie = {"exchange": "y", "device": {"ip": "81.2.69.142"}, "user": {"buyeruid": "k"}}
    lines = [
        request("a", "x", os="iPadOS", devicetype=5) | site,
        [request("b", "x", 0, 0, os="81.2.69.142"), request("a", "y", -74.0061, 40.7128)],
        {"request": request("c", "y", "north", lmt=1, devicetype="4")},
        cookie,
        cookie | {"exchange": "x"},
    ]
    found = run("study", "traffic", write(*map(json.dumps, lines), '{"broken', name="requests.jsonl"), "--json")
    x, y = found["exchanges"]["x"], found["exchanges"]["y"]
    assert (x["devices"], x["ifas"], y["devices"], y["ifas"], y["dropped"]) == (3, 2, 2, 1, {"opt_out": 1})
    assert [x["fields"][name] * 3 for name in ("url", "dimensions", "publisher", "ifa", "ip", "time")] == [
        1,
        1,
        1,
        2,
        3,
        0,
    ]
    assert found["ifa_overlap"] == [{"exchanges": ["x", "y"], "shared": 1, "share": 0.5}]
    assert (x["coordinates"], y["coordinates"]) == ({"plausible": 1, "zero": 1}, {"swapped": 1, "unreadable": 1})
    assert found["operating_systems"] == {"not given": 5, "iOS": 1, "other": 1}
    assert found["device_types"] == {"not given": 5, "phone": 1, "tablet": 1}


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl"])
def test_flat_events_in_each_format(form, run, write, tmp_path):
    rows = [f"d{n},81.2.69.142,x,Android,40.7128,-74.0061" for n in range(100)] + ["e,81.2.69.142,x,,51.5072,-0.1276"]
    path = write("maid,ip,ssp,Device OS,latitude,longitude", *rows)
    table = pyarrow.csv.read_csv(path)
    if form == "parquet":
        pyarrow.parquet.write_table(table, path := tmp_path / "input.parquet")
    elif form == "jsonl":
        path = write(*map(json.dumps, table.to_pylist()), name="input.jsonl")
    found = run("study", "traffic", path, "--json")
    assert found["operating_systems"] == {"Android": 100, "not given": 1}
    assert found["coordinates"] == {"piled": 100, "plausible": 1}
    assert {name for name, share in found["exchanges"]["x"]["fields"].items() if share} == {
        *("device_id", "ifa", "os", "coordinates", "ip")
    }


def test_a_flat_id_of_zero_counts_as_an_ifa(run, write):
    assert run("study", "traffic", write("user,venue,ssp", "0,p,x"), "--json")["exchanges"]["x"]["ifas"] == 1


def test_a_store_is_refused_with_the_reason(run, tmp_path):
    with pytest.raises(click.UsageError, match="a store does not keep"):
        run("study", "traffic", "--data", tmp_path)

"""The same bid requests give the same store, however they are nested."""

import io
import json
import random

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet
import pytest

import geosim
from geosim.streams.files.source import FileOptions, frame_source
from geosim.streams.model.sightings import Verdict
from geosim.streams.wall.reading.naming import paths
from tests.naive import SECRET

VENDOR = 777
END_MS = 1_780_000_000_000
IFA = "6513270e-269e-4d37-b2a7-4de452e6b438"
ODD_VALUES = {
    "device.ifa": [None, "00000000-0000-0000-0000-000000000000", "{ifa}", 'a "quoted"\\id', IFA.upper()],
    "device.ip": [None, "10.0.0.1", "73.1.2.0", "73.1.2.3, 10.0.0.1"],
    "device.lmt": [0, 1, 2],
    "device.dnt": [0, 1],
    "device.connectiontype": [2, 6],
    "device.devicetype": [3, 5],
    "device.dpidmd5": ["a1" * 16],
    "device.geo.country": ["DEU", "USA"],
    "device.geo.lat": [30.2672, -12.5],
    "device.geo.lon": [-97.7431],
    "device.geo.type": [1, 2, 3],
    "device.ext.atts": [2, 3],
    "device.ext.ifa_type": ["idfv", "aaid"],
    "user.id": ["u1", "ü2"],
    "user.buyeruid": [None, "b1"],
    "user.ext.eids": [[{"source": "a.com", "mm": 5, "uids": [{"id": "b1"}]}], []],
    "user.ext.consent": ["not a string"],
    "regs.coppa": [0, 1],
    "regs.gpp_sid": [[7], [6, 7], []],
    "regs.ext.gdpr": [0, 1],
    "regs.ext.us_privacy": ["1YNN", "1YYN"],
    "ext.privacy_treatments.allow_user_data_collection": [True, False],
    "ext.privacy_treatments.non_personalized_ads_reason": [[], [1]],
    "app.publisher.id": ["[PUBLISHER]", "p1"],
    "app.bundle": [None],
    "test": [0, 1],
    "ts": [None],
}


def put(request, path, value):
    *objects, key = path
    for name in objects:
        request = request.setdefault(name, {})
    request.pop(key, None) if value is None else request.update({key: value})


def odd_requests(seed):
    """A bid stream in which most requests have a few unusual values."""
    rng = random.Random(seed)
    traffic = geosim.Traffic(
        24, homes=geosim.Homes(), mix=geosim.BID_STREAM, days=1, consent=0.3, end_ms=END_MS, seed=seed
    )
    requests = [json.loads(text) for batch in traffic.batches() for text in batch.requests()]
    for request in requests:
        request["ts"] = END_MS - rng.randrange(10**8)
        for name in rng.sample(sorted(ODD_VALUES), rng.randrange(5)):
            put(request, name.split("."), rng.choice(ODD_VALUES[name]))
    return requests


def as_table(rows):
    return pa.Table.from_struct_array(pa.array(rows))


def saved(write, table):
    write(table, file := io.BytesIO())
    return file.getvalue()


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def parquet(rows):
    return saved(pyarrow.parquet.write_table, as_table(rows))


def dotted_csv(rows, **options):
    return pd.json_normalize(rows, **options).to_csv(index=False)


def with_json_text(row):
    return {key: json.dumps(value) if isinstance(value, dict) else value for key, value in row.items()}


def wrapped(rows, key, write=lambda request: request):
    """The time stands beside the request, under another name."""
    return [
        {"offset": 7, "logged_at": row.get("ts"), key: write({name: row[name] for name in row if name != "ts"})}
        for row in rows
    ]


FILES = {
    "Parquet structs": parquet,
    "dotted CSV": dotted_csv,
    "upper-case names with slashes": lambda rows: (
        pd.json_normalize(rows, sep="/").rename(columns=str.upper).to_csv(index=False, na_rep=r"\N")
    ),
    # Arrow's ORC writer loses a struct's null unless the fields are null too, as they are when read from Parquet.
    "ORC": lambda rows: saved(pyarrow.orc.write_table, pyarrow.parquet.read_table(io.BytesIO(parquet(rows)))),
    "Feather": lambda rows: saved(pyarrow.feather.write_feather, as_table(rows)),
    "dotted keys": lambda rows: pd.json_normalize(rows).astype({"ts": "Int64"}).to_json(orient="records", lines=True),
    "objects as JSON text": lambda rows: parquet(list(map(with_json_text, rows))),
    "objects as pandas prints them": lambda rows: pd.DataFrame(rows).to_csv(index=False),
    "a struct around the request": lambda rows: parquet(wrapped(rows, "payload")),
    "a column of JSON text": lambda rows: pd.DataFrame(wrapped(rows, "body", json.dumps)).to_csv(index=False),
    "an envelope": lambda rows: json_lines(wrapped(rows, "value")),
    "an envelope around JSON text": lambda rows: json_lines(wrapped(rows, "message", json.dumps)),
    "an envelope around a list": lambda rows: json_lines(
        {"Records": rows[at : at + 9]} for at in range(0, len(rows), 9)
    ),
    "the layer Request": lambda rows: json_lines(wrapped(rows, "Request")),
}
FRAMES = {
    "pandas": pd.DataFrame,
    "dotted pandas": pd.json_normalize,
    "polars": lambda rows: pl.from_arrow(as_table(rows)),
}


def facts(desk, source, **settings):
    loaded = desk.load(source, tcf_vendor=VENDOR, **settings)
    columns = ("verdict", "refusal", "device", "location", "slot", "publisher", "device_kind")
    exchanges = [loaded.exchanges[at] for at in loaded.exchange]
    return list(zip(*(getattr(loaded, name).tolist() for name in columns), exchanges, strict=True))


@pytest.mark.parametrize(("seed", "location"), [(1, "ip"), (2, "cell")])
def test_each_request_gets_the_verdict_that_it_gets_as_json(desk, seed, location):
    requests = odd_requests(seed)
    expected = facts(desk, desk.open(json_lines(requests)), location=location)
    assert {Verdict.ACCEPT, Verdict.OPT_OUT, Verdict.NO_LOCATION} <= {verdict for verdict, *_ in expected}
    for form, write in FILES.items():
        assert facts(desk, desk.open(write(requests)), location=location) == expected, form
    for form, make in FRAMES.items():
        assert facts(desk, frame_source(make(requests), FileOptions()), location=location) == expected, form


@pytest.mark.parametrize("seed", range(3, 6))
def test_json_nested_parquet_and_dotted_csv_fill_the_same_store(tmp_path, seed):
    requests, stores = odd_requests(seed), []
    for write in json_lines, parquet, dotted_csv:
        content, file = write(requests), tmp_path / write.__name__
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        with geosim.open(tmp_path / f"store-{write.__name__}", secret=SECRET) as store:
            receipt = store.ingest(file, wall=geosim.WallSettings(tcf_vendor=VENDOR))
            status, links = store.status(), store.graph(top=100).to_pylist()
        stores.append((receipt.accepted, receipt.dropped, status.devices, status.locations, status.visits, links))
    assert stores[0][-1]
    assert stores[1:] == [stores[0]] * 2


@pytest.mark.parametrize("form", [json_lines, parquet, dotted_csv, FILES["objects as JSON text"]])
def test_every_signal_in_the_schema_is_read_in_requests_and_flat_events(desk, form):
    """The paths come from the schema, so a new signal is covered with no change here or in the readers."""
    for event in {"device": {"ifa": IFA, "ip": "73.1.2.3"}}, {"device_id": IFA, "ip": "73.1.2.3"}:
        rows = [json.loads(json.dumps(event | {"gdpr": 0})) for _ in range(len(paths.signal_paths()) + 1)]
        for row, path in zip(rows, paths.signal_paths(), strict=False):
            put(row, path, "unreadable")
            row["gdpr"] = "1" if path[-1] == "consent" else str(row["gdpr"])
        rows[-1]["gdpr"] = "0"
        verdicts = [verdict for _, verdict, *_ in desk.check(form(rows))]
        assert verdicts == ["opt_out"] * (len(rows) - 1) + ["accept"]


@pytest.mark.parametrize("form", [json_lines, parquet, dotted_csv, FILES["objects as JSON text"]])
def test_a_column_is_mapped_inside_an_object(desk, form):
    rows = [{"who": {"key": "a"}, "net": {"peer": "73.1.2.3"}, "prefs": {"quiet": quiet}} for quiet in (0, 1)]
    columns = {"device_id": "who.key", "ip": "net.peer", "lmt": "prefs.quiet"}
    assert [row[1:] for row in desk.check(form(rows), columns=columns)] == [
        ("accept", "a", "73.1.2.3"),
        ("opt_out", None, None),
    ]


def test_a_map_is_an_object(desk):
    extension = pa.array([[("gdpr", "0")], [("us_privacy", "1YYN")], None], pa.map_(pa.string(), pa.string()))
    device = pa.array([{"ifa": IFA, "ip": "73.1.2.3"}] * 3)
    table = pa.table({"device": device, "regs": pa.StructArray.from_arrays([extension], ["ext"])})
    verdicts = [verdict for _, verdict, *_ in desk.check(saved(pyarrow.parquet.write_table, table))]
    assert verdicts == ["accept", "opt_out", "accept"]


def test_a_refusal_in_json_text_is_read_though_the_first_rows_have_none(desk):
    text = "device_id,ip,regs\n" + "a,73.1.2.3,\n" * 2000 + 'b,73.1.2.3,"{""coppa"": 1}"\nc,73.1.2.3,{coppa\n'
    assert [verdict for _, verdict, *_ in desk.check(text)[-3:]] == ["accept", "opt_out", "malformed"]


def test_uuid_and_json_types_mean_what_their_text_would(desk, tmp_path):
    """DuckDB gives these types to ids, and to a field that is a number in some requests and text in others."""
    requests = odd_requests(7)[:50]
    for number, request in enumerate(requests):
        request["user"] = {"id": IFA}
        request["device"] = {"ip": "73.1.2.3", "ifa": ['a"b', 7 * "c", None][number % 3], "dnt": [0, "1"][number % 2]}
        request["ts"] = "2026-05-28T12:00:00Z" if number % 2 else END_MS
    expected = facts(desk, desk.open(json_lines(requests)))
    duckdb.execute(f"copy (from read_json('{desk.path}')) to '{tmp_path}/typed.parquet'")
    assert facts(desk, desk.open((tmp_path / "typed.parquet").read_bytes())) == expected

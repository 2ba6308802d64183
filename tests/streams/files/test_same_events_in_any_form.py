import gzip
import io
import json
import sys
import uuid
from datetime import UTC, datetime
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

from geosim.scoring.slots import SLOT_MS
from geosim.streams.files import content
from geosim.streams.files.source import FileOptions, frame_source, open_sources
from geosim.streams.runtime.errors import GeosimError

IFA = "6513270e-269e-4d37-b2a7-4de452e6b438"
EVENTS = [
    {"device_id": IFA, "ip": "73.1.2.3", "ts": 1_780_000_000, "count": 2, "lmt": 0},
    {"device_id": "00123", "ip": "73.1.2.4", "ts": 1_780_100_000, "count": 1, "lmt": None},
    {"device_id": "7", "ip": "73.1.2.5", "ts": 1_780_200_000, "count": 1, "lmt": 1},
]
CSV = pd.DataFrame(EVENTS, dtype=object).to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
LINES = "".join(json.dumps(event) + "\n" for event in EVENTS)


def parquet(table):
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


FORMS = {
    "csv": CSV,
    "tsv": CSV.replace(",", "\t"),
    "semicolons, BOM, CRLF": "\ufeffsep=;\r\n" + CSV.replace(",", ";").replace("\n", "\r\n"),
    "returns alone": CSV.replace("\n", "\r"),
    "titles and empty rows": f"Export, May\n\n{HEADER}\n,,,,\n" + BODY.replace("\n", "\n\n"),
    "usual names": "IDFA,IP Address,Timestamp,COUNT,Limit Ad Tracking\n" + BODY,
    "quotes and spaces": "\n".join(", ".join(f'"{c}"' for c in line.split(",")) for line in CSV.splitlines()),
    "formula for zeros": CSV.replace("00123", '"=""00123"""'),
    "joined files": CSV.replace("00123", f"\ufeff{HEADER}\n00123"),
    "other bytes in an unread column": CSV.replace("\n", ",Zürich\n").encode("latin-1"),
    "gzip in two members": gzip.compress(CSV[:50].encode()) + gzip.compress(CSV[50:].encode()),
    "zstd": pa.compress(LINES.encode(), "zstd", asbytes=True),
    "json lines": LINES,
    "json lines with usual names": LINES.replace("device_id", "User").replace('"ts"', '"timestamp"'),
    "array": json.dumps(EVENTS),
    "indented array": json.dumps(EVENTS, indent=2),
    "indented documents": "\n".join(json.dumps(event, indent=2) for event in EVENTS),
    "documents end to end": LINES.replace("\n", ""),
    "parquet": parquet(pa.Table.from_pylist(EVENTS)),
    "gzipped parquet": gzip.compress(parquet(pa.Table.from_pylist(EVENTS))),
}


def expected(desk):
    devices = desk.secret.devices.keys([event["device_id"] for event in EVENTS]).tolist()
    locations = [*desk.secret.locations.keys(["73.1.2.3", "73.1.2.4"]).tolist(), 0]
    slots = [event["ts"] * 1000 // SLOT_MS for event in EVENTS]
    return list(zip([0, 0, 2], devices, locations, slots, [2, 1, 1], strict=True))


@pytest.mark.parametrize("block_bytes", [200, content.BLOCK_BYTES])
@pytest.mark.parametrize("form", FORMS)
def test_a_file_and_standard_input(desk, form, block_bytes, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", block_bytes)
    source = desk.open(FORMS[form])
    assert source.progress == 0
    assert desk.rows(source) == expected(desk)
    assert source.progress == 1
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(desk.path.read_bytes())))
    [piped] = open_sources(["-"], FileOptions())
    assert desk.rows(piped) == expected(desk)
    assert piped.progress is None
    assert piped.identity != source.identity
    assert "new source each time" in piped.notes[-1]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_data_frame(desk, make):
    source = frame_source(make(EVENTS), FileOptions())
    assert desk.rows(source) == expected(desk)
    assert source.identity == frame_source(make(EVENTS[:1] + EVENTS)[1:], FileOptions()).identity
    assert source.identity != frame_source(make(EVENTS[::-1]), FileOptions()).identity


def test_an_arrow_table_with_an_empty_chunk(desk):
    ids = pa.array([f"u{number}" for number in range(33)], pa.large_string())[3:]
    table = pa.table({"device_id": pa.chunked_array([ids[:15], ids[:0], ids[15:]]), "place": list(range(30))})
    assert (
        desk.load(frame_source(table, FileOptions())).device.tolist()
        == desk.secret.devices.keys(ids.to_pylist()).tolist()
    )


def test_typed_columns_mean_what_their_text_would(desk):
    noon = datetime(2026, 5, 28, 12)
    text = desk.rows(desk.open("user,venue,ts\n123,9,2026-05-28T12:00Z\n"))
    frames = [
        pd.DataFrame({"user": [123.0], "venue": pd.Categorical([9])}, pd.DatetimeIndex([noon], name="time")),
        pl.DataFrame({"user": [123], "venue": ["9"], "ts": [noon.replace(tzinfo=UTC)]}),
        pl.DataFrame({"user": [123], "venue": ["9"], "date": [noon.date()], "time": [noon.time()]}),
    ]
    assert [desk.rows(frame_source(frame, FileOptions())) for frame in frames] == [text] * 3
    assert desk.load(frame_source(frames[0], FileOptions()), timezone="Etc/GMT-2").slot[0] == text[0][3] - 1
    mixed = frame_source(pd.DataFrame({"user": [123, "123", None], "venue": 9}), FileOptions())
    assert desk.load(mixed).device.tolist() == [text[0][1], text[0][1], 0]
    uuids = pa.table({"ifa": pa.array([uuid.UUID(IFA).bytes], pa.uuid()), "place": [9]})
    assert desk.check(parquet(uuids)) == [(1, "accept", IFA, "9")]


def test_identity_is_the_decompressed_bytes(desk):
    data = CSV.encode()
    same = {desk.open(form).identity for form in (data, gzip.compress(data), pa.compress(data, "zstd", asbytes=True))}
    assert len(same) == 1
    assert desk.open(CSV.replace("73.1.2.4", "73.1.2.6")).identity not in same


def test_a_folder_gives_its_files_by_name_less_the_markers(tmp_path):
    for name in ("b.csv", "a/1.csv", "_SUCCESS", ".hidden/2.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(CSV)
    names = [source.name for source in open_sources([tmp_path], FileOptions())]
    assert names == [str(tmp_path / "a/1.csv"), str(tmp_path / "b.csv")]
    with pytest.raises(GeosimError, match="Cannot read"):
        next(open_sources([tmp_path, tmp_path / "missing"], FileOptions()))

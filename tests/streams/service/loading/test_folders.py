import bz2
import gzip
import json
import lzma

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

import geosim
from geosim.streams.files.listing import list_files
from geosim.streams.files.source import FileOptions
from geosim.streams.model.frames import Kind
from geosim.streams.service import loading
from geosim.streams.service.loading import processes
from geosim.streams.service.loading.reading import Reading
from tests.cluster import command
from tests.logs import TIME, csv, json_lines, rows
from tests.naive import SECRET


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def parquet(events):
    pyarrow.parquet.write_table(pa.Table.from_pylist(events), file := pa.BufferOutputStream())
    return bytes(file.getvalue())


def test_a_folders_name_holds_a_refusal(store, logs):
    table = pa.Table.from_pylist([row | {"lmt": int(n < 3)} for n, row in enumerate(rows(0, 10))])
    pyarrow.dataset.write_dataset(table, logs, format="parquet", partitioning=["lmt"], partitioning_flavor="hive")
    assert store.ingest(logs / "lmt=1").dropped == {"opt_out": 3}
    assert (store.ingest(logs).accepted, store.status().devices) == (7, 7)


@pytest.mark.parametrize("write", [csv, json_lines, parquet])
def test_the_same_bytes_under_each_day_are_that_days_events(store, logs, write):
    for day in 20, 21, 22:
        save(logs / f"dt=2026-05-{day}" / "part-0", write([{"device_id": "ann", "place": "home"}]))
    store.ingest(logs)
    assert all(source.repeated for source in store.ingest(logs).sources)
    assert len({visit.start for visit in store.export("ann").locations}) == store.status().visits == 3


def test_a_file_that_is_moved_into_a_partition_is_still_loaded(store, logs):
    save(logs / "live.csv", csv(rows(0, 5)))
    store.ingest(logs)
    save(logs / "dt=2026-05-28" / "part-0.csv.gz", gzip.compress(csv(rows(0, 7))))
    store.ingest(logs)
    assert store.status().visits == 7


def test_temporary_files_and_markers_are_skipped(store, logs):
    skipped = ["a.csv.tmp", "a.csv.part", "a.csv._COPYING_", ".a.csv.crc", "_SUCCESS", "_temporary/0/a.csv", "a.csv~"]
    skipped += ["README.md", "unload_manifest", "a.csv.metadata"]
    for number, name in enumerate([*skipped, "a.csv"]):
        save(logs / name, csv(rows(number, number + 1)))
    assert [source.name for source in store.ingest(logs).sources] == [str(logs / "a.csv")]


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/000.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")]
)
@pytest.mark.parametrize("given", ["", "table", "table/data", "table/data/part-0.parquet"])
def test_a_table_is_never_read_as_loose_files(store, logs, log, kind, given):
    save(logs / "table" / log, b"{}")
    save(logs / "table" / "data" / "part-0.parquet", parquet(rows(0, 5)))
    with pytest.raises(geosim.GeosimError, match=f"logs/table is an? {kind} table"):
        store.ingest(logs / given)
    assert store.status().read == 0


@pytest.mark.parametrize("write", [lambda events: gzip.compress(json_lines(events)), parquet])
def test_an_unfinished_file_is_named_and_loaded_once_it_is_whole(store, logs, write):
    for number in range(3):
        save(logs / f"part-{number}", write(rows(100 * number, 100 * number + 100))[: -9 if number == 1 else None])
    with pytest.raises(geosim.GeosimError, match=r"1 of 3 files was not loaded.\n.*part-1.*cut short"):
        store.ingest(logs)
    assert store.status().visits == 200
    save(logs / "part-1", write(rows(100, 200)))
    store.ingest(logs)
    assert store.status().visits == 300


def test_a_file_is_the_same_under_any_compression(store, logs):
    text = csv(rows(0, 50))
    packed = [bz2.compress(text), lzma.compress(text), *(pa.compress(text, to, asbytes=True) for to in ("lz4", "zstd"))]
    for number, content in enumerate(packed):
        save(logs / str(number), content)
    assert [source.repeated for source in store.ingest(logs).sources] == [False, True, True, True]
    assert store.status().visits == 50


@pytest.mark.parametrize("write", [csv, json_lines, parquet])
def test_small_files_read_together_give_what_they_give_one_by_one(store, logs, tmp_path, write):
    for number in range(12):
        events = rows(10 * number, 10 * number + 10)
        events[number % 10]["ip"] = "10.0.0.1"
        if number == 5:
            events = [dict(reversed(event.items())) for event in events]
        if number == 8:
            events = [event | {"ts": None if write is not csv else ""} for event in events]
        save(logs / f"{number:02}", write(events).removesuffix(b"\n" * (number % 3 == 0)))
    together = store.ingest(logs).sources
    with geosim.open(tmp_path / "other", secret=SECRET) as other:
        assert together == [other.ingest(file).sources[0] for file in sorted(logs.iterdir())]
        assert store.status() == other.status()
        for ours, theirs in zip(*(one._engine.rows(Kind.PROFILE).columns for one in (store, other)), strict=True):
            assert ours.tolist() == theirs.tolist()


def test_a_misread_file_among_small_ones_is_refused_alone(store, logs):
    for number in range(4):
        events = [row | {"ip": "none"} if number == 2 else row for row in rows(5 * number, 5 * number + 5)]
        save(logs / f"{number}.csv", csv(events))
    with pytest.raises(geosim.GeosimError, match=r"2\.csv has no usable event"):
        store.ingest(logs)
    assert store.status().read == 15


def test_many_empty_files_hold_nothing_up(store, logs):
    for number in range(50):
        save(logs / f"{number}.csv", b"device_id,ip,ts\n")
    save(logs / "last.csv", csv(rows(0, 3)))
    assert (len(store.ingest(logs).sources), store.status().visits) == (51, 3)


def test_a_folders_receipt_is_one_screen(logs, tmp_path):
    for number in range(200):
        events = [*rows(number, number + 1), {"device_id": f"e{number}", "ip": "73.1.2.0", "ts": TIME}]
        save(logs / f"{number:03}.gz", gzip.compress(csv(events))[: -9 if number % 10 == 5 else None])
    done = command("ingest", logs, "--data", tmp_path / "store", check=False)
    assert done.returncode == 1
    assert len((done.stdout + done.stderr).splitlines()) < 24
    assert "180 files: 180 new." in done.stdout
    assert f"truncated_ip: first at line 3 of {logs}/000.gz" in done.stdout
    assert "20 of 200 files were not loaded" in done.stderr
    again = json.loads(command("ingest", logs, "--data", tmp_path / "store", "--json", check=False).stdout)
    assert (len(again["failed"]), {source["repeated"] for source in again["sources"]}) == (20, {True})


def test_other_processes_read_what_this_one_would(store, logs, tmp_path, monkeypatch):
    forms = [csv, parquet, json_lines, lambda events: gzip.compress(csv(events))[:-9]]
    for number in range(12):
        save(logs / f"exchange=e{number // 6}" / f"{number:02}", forms[number % 4](rows(50 * number, 50 * number + 50)))
    arguments = list_files([logs]), FileOptions(), geosim.WallSettings()
    alone = store.load(*arguments)
    monkeypatch.setattr(loading, "PROCESSES_FROM_BYTES", 0)
    monkeypatch.setattr(loading, "cores", lambda: 2)
    monkeypatch.setattr(processes, "BUNDLE_FILES", 2)
    monkeypatch.setattr(Reading, "batches", lambda *_: pytest.fail("It was read here."))
    with geosim.open(tmp_path / "other", secret=SECRET) as other:
        assert other.load(*arguments) == alone
        assert (other.status(), alone.accepted, len(alone.failed)) == (store.status(), 450, 3)

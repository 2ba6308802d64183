import gzip

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet
import pytest

import geosim
from geosim.streams.files import content
from geosim.streams.service import loading
from tests.cluster import answer, refusal
from tests.installing import installing
from tests.logs import csv, json_lines, rows
from tests.s3 import s3_server, weed


@pytest.fixture(scope="module")
def bucket(tmp_path_factory, pytestconfig):
    with installing(pytestconfig):
        program = weed()
    with s3_server(program, tmp_path_factory.mktemp("s3")) as environment, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        s3 = pyarrow.fs.S3FileSystem(endpoint_override=environment["AWS_ENDPOINT_URL"], allow_bucket_creation=True)
        s3.create_dir("logs")
        yield pyarrow.fs.SubTreeFileSystem("logs", s3)


def put(bucket, key, data):
    with bucket.open_output_stream(key, compression=None) as file:
        file.write(data)


def test_a_prefix_loads_as_a_folder_does(bucket, store, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 1000)  # So that objects are read in parts.
    for lmt, events in enumerate([rows(0, 300), rows(300, 310)]):
        pyarrow.parquet.write_table(pa.Table.from_pylist(events), f"bids/lmt={lmt}/part-0.parquet", filesystem=bucket)
    put(bucket, "bids/an hour.jsonl.gz", gzip.compress(json_lines(rows(400, 500))))
    put(bucket, "bids/growing.csv", csv(rows(500, 600)))
    put(bucket, "bids/_temporary/0.csv", csv(rows(900, 901)))
    put(bucket, "bids-of-others/0.csv", csv(rows(901, 902)))
    receipt = store.ingest("s3://logs/bids")
    assert (receipt.accepted, receipt.dropped) == (500, {"opt_out": 10})
    assert receipt.sources[0].name == "s3://logs/bids/an hour.jsonl.gz"

    put(bucket, "bids/growing.csv", csv(rows(500, 650)))
    [again] = answer("ingest", "s3://logs/bids/", "--data", tmp_path / "store")
    assert [source["repeated"] for source in again["sources"]] == [True, False, True, True]
    assert store.ingest("s3://logs/bids/growing.csv").sources[0].repeated
    assert store.status().visits == 550


def test_other_processes_fetch_objects_too(bucket, store, monkeypatch):
    monkeypatch.setattr(loading, "PROCESSES_FROM_BYTES", 0)
    put(bucket, "large/0.jsonl", large := json_lines(rows(0, 40_000)))
    put(bucket, "large/1.jsonl", json_lines(rows(40_000, 40_001)))
    assert len(large) > content.BLOCK_BYTES
    assert store.ingest("s3://logs/large").accepted == 40_001


@pytest.mark.parametrize("prefix", ["lake", "lake/dt=2026-05-28"])
def test_a_table_in_s3_is_refused_by_name(bucket, store, prefix):
    put(bucket, "lake/_delta_log/000.json", b"{}")
    put(bucket, "lake/dt=2026-05-28/0.csv", csv(rows(0, 1)))
    with pytest.raises(geosim.GeosimError, match="s3://logs/lake is a Delta table"):
        store.ingest(f"s3://logs/{prefix}")


def test_a_wrong_prefix_or_key_is_named(bucket, store, monkeypatch):
    with pytest.raises(geosim.GeosimError, match="nothing at s3://logs/nowhere"):
        store.ingest("s3://logs/nowhere")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(geosim.GeosimError, match=r"Cannot read s3://logs/bids: .*(DENIED|SIGNATURE)"):
        store.ingest("s3://logs/bids")


def test_a_backup_in_a_bucket_restores_and_holds_no_secret(bucket, tmp_path):
    (log := tmp_path / "log.csv").write_bytes(csv(rows(0, 300)))
    with geosim.open(tmp_path / "store") as store:
        store.ingest(log)
        before = store.status()
    answer("backup", "s3://logs/backups/1", "--data", tmp_path / "store", secret=None)
    stored = {one.base_name for one in bucket.get_file_info(pyarrow.fs.FileSelector("backups/1"))}
    assert stored == {"backup.json", "control", "shard-0"}
    assert "no finished backup" in refusal("restore", "s3://logs/backups/2", "--data", tmp_path / "new")
    answer("restore", "s3://logs/backups/1", "--data", tmp_path / "new", secret=None)
    with geosim.open(tmp_path / "new") as restored:
        assert restored.status() == before

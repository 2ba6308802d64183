"""Every device's top ten as a Parquet file, beside DuckDB on one thread."""

import time
from collections.abc import Iterator

import duckdb
import pyarrow.parquet

from benchmarks.bench import Bench, Figure, on_core
from benchmarks.timing import BenchmarkError

# DuckDB starts from distinct edges and their weights in memory, keeps ids as numbers, and does not settle ties.
DUCKDB_EDGES = "create table edges as select distinct hash(device_id) device, hash(ip) place from read_csv($file)"
DUCKDB_WEIGHTS = """
    create table weights as select place, log10((select count(distinct device) from edges) / count(*)) w
    from edges group by place
"""
DUCKDB_TOP = """
    copy (select device, unnest(top, recursive := true) from (
        select device, max_by({'neighbour': neighbour, 'strength': strength, 'shared': shared}, strength, 10) top
        from (
            select own.device, other.device neighbour, sum(w) strength, count(*) shared
            from edges own join weights using (place) join edges other using (place)
            where other.device <> own.device group by all
        ) group by device
    )) to $file (format parquet)
"""


def run(bench: Bench) -> Iterator[Figure]:
    _, file = bench.large
    data, our_file, their_file = (bench.folder / name for name in ("large", "ours.parquet", "theirs.parquet"))
    bench.geosim("ingest", file, "--data", data)
    ours = bench.geosim("graph", "--data", data, "--out", our_file, "--metric", "count_w", "--top", 10)
    config = {"threads": 1, "memory_limit": "12GB", "temp_directory": str(bench.folder / "spilled")}
    with on_core(bench.core), duckdb.connect(config=config) as peer:
        peer.execute(DUCKDB_EDGES, {"file": str(file)}).execute(DUCKDB_WEIGHTS)
        started = time.perf_counter()
        peer.execute(DUCKDB_TOP, {"file": str(their_file)})
        theirs = time.perf_counter() - started
    links = pyarrow.parquet.read_metadata(our_file).num_rows
    if links != pyarrow.parquet.read_metadata(their_file).num_rows:
        raise BenchmarkError("geosim and DuckDB wrote different numbers of links.")
    text = f"{ours.seconds:.1f} s; DuckDB {theirs:.1f} s, so {theirs / ours.seconds:.1f}x"
    yield Figure(f"everyone's top ten by `count_w`, {links:,} links", text, "2x", theirs >= 2 * ours.seconds)
    yield Figure("… and the peak memory", f"{ours.peak_mb:.0f} MB", "1 GB", ours.peak_mb < 1000)

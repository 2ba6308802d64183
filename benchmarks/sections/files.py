"""Loading files, beside DuckDB, which only hashes and groups them: no rules, no secret and no store."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.bench import Bench, Figure, Ran, disk_bytes, on_core, seconds, write_csv, write_requests
from geosim.streams.analysis.traffic import Traffic

GROUP = "create table rows as select hash({}) d, hash({}) l, ts // 7200000 s, count(*) from {} group by all"
REQUESTS = "read_json($file, columns = {device: 'struct(ifa varchar, ip varchar)', ts: 'bigint'})"


def run(bench: Bench) -> Iterator[Figure]:
    traffic = Traffic(bench.sized(660_000), seed=bench.traffic_seed)
    events = sum(map(len, traffic.batches()))
    forms = [
        ("JSON Lines", write_requests, GROUP.format("device.ifa", "device.ip", REQUESTS), 0.6),
        ("CSV", write_csv, GROUP.format("device_id", "ip", "read_csv($file)"), 0.2),
    ]
    for title, write, query, target in forms:
        file, data = write(traffic, bench.folder / "events"), bench.folder / title
        os.sync()
        load = partial(_load, bench, file, data)
        # Each side's best of three, in turns.
        rounds = [(load(), _duckdb(bench, query, file)) for _ in range(3)]
        ours = min((ran for ran, _ in rounds), key=lambda ran: ran.seconds)
        theirs, rows = min(peer for _, peer in rounds)
        text = f"{events / ours.seconds:,.0f} a second in {ours.peak_mb:.0f} MB, {theirs / ours.seconds:.2f}x DuckDB"
        yield Figure(f"{events:,} events as {title}", text, f"{target}x", theirs / ours.seconds >= target)
        each = disk_bytes(data) / rows
        yield Figure("… and on disk, for each distinct (device, location, slot)", f"{each:.1f} bytes", "32", each <= 32)
        both = min(load(f"{bench.core},{bench.other_core}").seconds for _ in range(3))
        yield Figure("… and on two cores", f"{events / both:,.0f} a second, {ours.seconds / both:.2f}x one")
        file.unlink()


def _load(bench: Bench, file: Path, data: Path, cores: str | None = None) -> Ran:
    shutil.rmtree(data, ignore_errors=True)
    return bench.geosim("ingest", file, "--data", data, cores=cores)


def _duckdb(bench: Bench, query: str, file: Path) -> tuple[float, int]:
    """Its time, and the distinct rows."""
    with on_core(bench.core), duckdb.connect(config={"threads": 1}) as peer:
        took = seconds(lambda: peer.execute(query, {"file": str(file)}))
        [rows] = peer.execute("select count(*) from rows").fetchone() or [0]
    return took, rows

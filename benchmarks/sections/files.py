"""Loading files, beside DuckDB, which only hashes and groups them: no rules, no secret and no store."""

from collections.abc import Iterator

import duckdb

from benchmarks.bench import Bench, Figure, disk_bytes, on_core, seconds, write_csv, write_requests
from streams.traffic import Traffic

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
        ours = bench.geosim("ingest", file, "--data", data)
        with on_core(bench.core), duckdb.connect(config={"threads": 1}) as peer:
            theirs = seconds(lambda q=query, f=file: peer.execute(q, {"file": str(f)}))
            [rows] = peer.execute("select count(*) from rows").fetchone() or [0]
        text = f"{events / ours.seconds:,.0f} a second in {ours.peak_mb:.0f} MB, {theirs / ours.seconds:.2f}x DuckDB"
        yield Figure(f"{events:,} events as {title}", text, f"{target}x", theirs / ours.seconds >= target)
        each = disk_bytes(data) / rows
        yield Figure("… and on disk, for each distinct (device, location, slot)", f"{each:.1f} bytes", "32", each <= 32)
        file.unlink()

"""The same bid requests as JSON Lines, as Parquet structs and under an envelope, each loaded on one core."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.bench import Bench, Figure, write_requests
from geosim.streams.analysis.traffic import BID_STREAM, Homes, Traffic

TO_PARQUET = "copy (from read_json('{}', sample_size = 200000)) to '{}'"


def run(bench: Bench) -> Iterator[Figure]:
    streams = {
        "apps": Traffic(bench.sized(260_000), seed=bench.traffic_seed),
        "a bid stream": Traffic(
            bench.sized(26_000), homes=Homes(), mix=BID_STREAM, consent=0.5, seed=bench.traffic_seed
        ),
    }
    for title, traffic in streams.items():
        events = sum(map(len, traffic.batches()))
        lines, parquet = write_requests(traffic, bench.folder / "requests.jsonl"), bench.folder / "requests.parquet"
        duckdb.execute(TO_PARQUET.format(lines, parquet))
        os.sync()
        # Each side's best of three, in turns.
        rounds = [(_seconds(bench, lines), _seconds(bench, parquet)) for _ in range(3)]
        as_lines, as_parquet = map(min, zip(*rounds, strict=True))
        yield Figure(f"{events:,} requests of {title} as JSON Lines", f"{events / as_lines:,.0f} a second")
        text = f"{events / as_parquet:,.0f} a second, {as_lines / as_parquet:.2f}x JSON Lines"
        yield Figure("… and as nested Parquet", text, "1x", as_parquet <= as_lines)
        wrapped = _wrapped(lines)
        yield Figure("… and as JSON Lines under an envelope", f"{events / _seconds(bench, wrapped):,.0f} a second")
        for file in lines, parquet, wrapped:
            file.unlink()


def _wrapped(lines: Path) -> Path:
    wrapped = lines.with_name("wrapped.jsonl")
    with lines.open("rb") as source, wrapped.open("wb") as target:
        target.writelines(b'{"offset":%d,"payload":%s}\n' % (at, line.rstrip()) for at, line in enumerate(source))
    return wrapped


def _seconds(bench: Bench, file: Path) -> float:
    data = bench.folder / "nested"
    shutil.rmtree(data, ignore_errors=True)
    return bench.geosim("ingest", file, "--data", data, "--tcf-vendor", 777).seconds

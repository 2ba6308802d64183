"""Folders: large ones on one core and on two, and many small files against one file of the same rows."""

import gzip
import os
import shutil
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.bench import Bench, Figure
from geosim.streams.analysis.traffic import Traffic

LARGE_FILES, SMALL_FILES = 48, 2000


def _write_requests(events: pa.Table, path: Path) -> None:
    path.write_bytes(gzip.compress(b"\n".join([*events["request"].to_pylist(), b""]), 1))


FORMS: dict[str, Callable[[pa.Table, Path], None]] = {
    "gzipped JSON Lines": _write_requests,
    "Parquet": lambda events, path: pyarrow.parquet.write_table(events.drop_columns("request"), path),
    "CSV": lambda events, path: pyarrow.csv.write_csv(events.drop_columns("request"), path),
}


def run(bench: Bench) -> Iterator[Figure]:
    both_cores = f"{bench.core},{bench.other_core}"
    events = events_of(Traffic(bench.sized(660_000), seed=bench.traffic_seed))
    for form, write in FORMS.items():
        folder = write_folder(events, LARGE_FILES, write, bench.folder / "logs")
        rounds = [(_seconds(bench, folder), _seconds(bench, folder, both_cores)) for _ in range(2)]
        one, two = map(min, zip(*rounds, strict=True))
        what = f"{len(events):,} events in {LARGE_FILES} files of {form}, on one core and on two"
        yield Figure(what, f"{one:.1f} and {two:.1f} s: {one / two:.2f}x", "1.7x", one >= 1.7 * two)

    events = events[: bench.sized(500_000)]
    for form, write in FORMS.items():
        took = []
        for files in 1, SMALL_FILES:
            folder = write_folder(events, files, write, bench.folder / "logs")
            took.append(min(_seconds(bench, folder) for _ in range(2)))
        one, many = took
        what = f"{len(events):,} events as {form}, in one file and in {SMALL_FILES:,}"
        yield Figure(what, f"{one:.1f} and {many:.1f} s: {many / one:.1f}x", "3x", many <= 3 * one)


def events_of(traffic: Traffic) -> pa.Table:
    return pa.concat_tables(
        pa.table({"device_id": batch.device, "ip": batch.ip, "ts": batch.ts, "request": batch.requests()})
        for batch in traffic.batches()
    )


def write_folder(events: pa.Table, files: int, write: Callable[[pa.Table, Path], None], folder: Path) -> Path:
    """The files are spread over a day's Hive folders."""
    shutil.rmtree(folder, ignore_errors=True)
    for number, (start, stop) in enumerate(pairwise(np.linspace(0, len(events), files + 1, dtype=int))):
        (hour := folder / "dt=2026-05-28" / f"hour={number * 24 // files:02}").mkdir(parents=True, exist_ok=True)
        write(events[start:stop], hour / f"part-{number:05}")
    os.sync()
    return folder


def _seconds(bench: Bench, folder: Path, cores: str | None = None) -> float:
    shutil.rmtree(data := bench.folder / "loaded", ignore_errors=True)
    return bench.geosim("ingest", folder, "--data", data, cores=cores).seconds

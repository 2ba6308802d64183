"""The paper's ten days, 323 million requests from 42 million devices, piped through the embedded engine."""

import math
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import geosim
from benchmarks.bench import Bench, Figure, cpu_seconds, disk_bytes
from benchmarks.timing import BenchmarkError
from geosim.streams.analysis.traffic import Batch, Traffic
from tests.naive import SECRET, key

CHECKED_SEEDS = 300
PIECES = 32
"""The check's own rows are kept in this many files, by device, so that each can be sorted in memory."""


def run(bench: Bench) -> Iterator[Figure]:
    traffic = Traffic(bench.sized(42_437_559), seed=bench.traffic_seed, days=10)
    data = bench.folder / "paper"
    pieces = [bench.folder / f"piece-{number}" for number in range(PIECES)]
    sent, marks, started = 0, [], time.monotonic()
    # A thread writes each batch while the next is made.
    loading = bench.running("ingest", "-", "--data", data, stdin=subprocess.PIPE, pipesize=1 << 20)
    with loading as ran, ran.process.stdin as pipe, ThreadPoolExecutor(1) as writer:
        written = writer.submit(pipe.write, b"")
        for batch in traffic.batches():
            lines = b"\n".join([*batch.requests(), b""])
            _record(pieces, batch)
            written.result()
            written = writer.submit(pipe.write, lines)
            sent += len(batch)
            marks.append((time.monotonic() - started, cpu_seconds([ran.process.pid])))
    peak, took = ran.peak_mb, ran.seconds
    tenth = len(marks) // 10
    (first, first_cpu), (last, last_cpu) = marks[tenth], np.subtract(marks[-1], marks[-tenth - 1])
    closing = took - marks[-1][0]
    yield Figure(
        f"{sent:,} requests from {traffic.devices:,} devices", f"{sent / took:,.0f} a second, {took / 60:.0f} minutes"
    )
    share = first / (last + closing)
    yield Figure(
        "the last tenth's rate, with the closing merge, against the first's", f"{share:.0%}", "70%", share >= 0.7
    )
    # The generator is the slower of the two, which could hide a slowing engine.
    text = f"{first_cpu:.0f} / {last_cpu:.0f} s, so {first_cpu / last_cpu:.0%}; the closing merge takes {closing:.0f} s"
    yield Figure("the engine's CPU time in the first / last tenth", text, "70%", first_cpu / last_cpu >= 0.7)

    (listed := bench.folder / "seeds").write_text("\n".join(traffic.device_ids(bench.sized(100_000))))
    seeding = bench.geosim("campaign", "seed", "c", listed, "--data", data)
    text = f"{peak:,.0f} / {seeding.peak_mb:,.0f} MB"
    yield Figure("peak memory, loading / scoring the seeds", text, "4 GB", max(peak, seeding.peak_mb) < 4000)
    yield Figure(f"`campaign seed` with {bench.sized(100_000):,} seeds", f"{seeding.seconds:.1f} s")
    each = disk_bytes(data) / _check(traffic, pieces, data)
    yield Figure("disk for each distinct (device, location, slot)", f"{each:.1f} bytes", "32", each <= 32)
    yield Figure(f"totals and {CHECKED_SEEDS} devices' lists against a recomputation", "equal")


def _record(pieces: list[Path], batch: Batch) -> None:
    rows = np.stack([*batch.numbers, np.array(batch.ts) // 7_200_000], 1)
    for number, piece in enumerate(pieces):
        with piece.open("ab") as file:
            rows[rows[:, 0] % PIECES == number].astype(np.uint32).tofile(file)


def _check(traffic: Traffic, pieces: list[Path], data: Path) -> int:
    """Compares the store with the generator's own rows, and returns how many distinct ones there are."""
    distinct_rows, parts = 0, []
    for piece in pieces:
        device, address, slot = np.fromfile(piece, np.uint32).reshape(-1, 3).T.astype(np.int64)
        distinct_rows += len(_distinct((device // PIECES << 32 | address) << 8 | slot % 256))
        parts.append(_distinct(device << 32 | address))
        piece.unlink()
    edges = np.concatenate(parts)
    device, address = edges >> 32, edges & 0xFFFFFFFF
    seeds = np.random.default_rng(0).choice(traffic.devices, CHECKED_SEEDS, replace=False)
    near = np.isin(address, address[np.isin(device, seeds)])
    device, address = device[near], address[near]

    with geosim.open(data, secret=SECRET) as store:
        status, found = store.status(), store.neighbours_of(traffic.ids_of(seeds), top=0, metric="count_w")
    if (status.devices, status.edges) != (traffic.devices, len(edges)):
        raise BenchmarkError("The store's totals are not the generator's.")
    for seed, listed in zip(seeds, found, strict=True):
        strengths = Counter[str]()
        for place in address[device == seed]:
            if len(visitors := device[address == place]) <= 10_000:
                others = traffic.ids_of(visitors[visitors != seed])
                strengths.update(dict.fromkeys(map(key, others), math.log10(traffic.devices / len(visitors))))
        got = {one.device: one.strength for one in listed.neighbours}
        if got.keys() != strengths.keys() or any(abs(got[one] - strengths[one]) > 1e-6 for one in got):
            raise BenchmarkError("A device's neighbours are not those of the recomputation.")
    return distinct_rows


def _distinct(values: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])]

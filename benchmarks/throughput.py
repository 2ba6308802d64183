"""Times geosim and its peers on one core, each draining the same full topic. Needs Linux and two cores.

The broker and this runner keep to another core. Rates leave out start-up and the first quarter of
the input; wall times leave out nothing. geosim's clock stops at the last update of every seed.
"""

import argparse
import json
import os
import signal
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from confluent_kafka import KafkaException
from rich.console import Console
from rich.table import Column, Table

from benchmarks import topics, worker
from benchmarks.peers import PEERS
from benchmarks.timing import BenchmarkError, Timing
from tests.broker import Broker


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.throughput", description=__doc__)
    add = parser.add_argument
    add("--requests", type=int, default=4_000_000)
    add("--seeds", type=int, default=10_000)
    add("--peers", default="kafka-streams,flink,flink-heap", help=f"none, or some of {','.join(PEERS)}")
    add("--peers-only", action="store_true", help="leave geosim out")
    add("--compression", default="none", choices=["none", "gzip", "snappy", "lz4", "zstd"])
    add("--mix", action="store_true", help="browsers, IPv6, ISO times and consent strings, not only plain apps")
    add("--consent", type=float, default=0, help="the share of requests with a privacy string")
    add("--dirty", type=float, default=0, help="the share of requests that the wall must drop")
    add("--partitions", type=int, default=4, help="of the input topic")
    add("--batch-records", type=int, default=10_000, help="the most requests in a producer batch (of 1 MB)")
    add("--traffic-seed", type=int, default=0)
    add("--broker", metavar="HOST:PORT", help="use this broker, and pin it yourself")
    add("--json", action="store_true")
    options = parser.parse_args()
    options.peers = [name for name in options.peers.split(",") if name not in ("", "none")]
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"there is no peer called {unknown.pop()}")
    if min(options.requests, options.partitions, options.batch_records) < 1 or options.seeds < 0:
        parser.error("counts must be positive")
    if not (0 <= options.consent <= 1 and 0 <= options.dirty < 1):
        parser.error("--consent is from 0 to 1, and --dirty from 0 to under 1")
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        parser.error("this needs Linux and two cores")
    return options


def run(options: argparse.Namespace) -> tuple[topics.Input, dict[str, Timing]]:
    cores = sorted(os.sched_getaffinity(0))
    engine_core, broker_core = cores[0], cores[-1]
    engines = {} if options.peers_only else {"geosim": worker.run}
    for name in options.peers:
        PEERS[name].build()
        engines[name] = PEERS[name].run

    with ExitStack() as stack:
        prefix = f"benchmark-{uuid.uuid4().hex[:8]}"
        if broker := options.broker:
            stack.callback(topics.delete, broker, prefix)
        else:
            local = Broker(stack.enter_context(TemporaryDirectory(prefix=prefix)), core=broker_core).start()
            stack.callback(local.kill)
            broker = local.address

        print(f"Publishing {options.requests:,} requests.", file=sys.stderr)
        source = topics.fill(
            broker,
            f"{prefix}-input",
            topics.traffic_for(
                options.requests,
                seed=options.traffic_seed,
                consent=options.consent,
                dirty=options.dirty,
                mixed=options.mix,
            ),
            requests=options.requests,
            seeds=options.seeds,
            partitions=options.partitions,
            producer={"compression.type": options.compression, "batch.num.messages": options.batch_records},
        )
        os.sched_setaffinity(0, {broker_core})
        timings = {}
        for name, engine in engines.items():
            os.sync()  # No engine pays for writing out what came before it.
            print(f"Timing {name}.", file=sys.stderr)
            with TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
                timings[name] = engine(source, Path(folder), f"{prefix}-{name}", engine_core)
    return source, timings


def lead(timings: dict[str, Timing], name: str) -> tuple[float | None, float | None]:
    """How many times faster than that engine geosim is: by rate, and by wall time."""
    ours, theirs = timings.get("geosim"), timings[name]
    if ours is None:
        return None, None
    by_rate = round(ours.per_second / theirs.per_second, 2) if ours.per_second and theirs.per_second else None
    return by_rate, round(theirs.wall_seconds / ours.wall_seconds, 2)


def report(options: argparse.Namespace, source: topics.Input, timings: dict[str, Timing]) -> None:
    size = round(source.size / source.requests)
    if options.json:
        facts = vars(options) | {
            "requests": source.requests,
            "seeds": len(source.seeds),
            "request_bytes": size,
        }
        leads = {name: dict(zip(("lead", "wall_lead"), lead(timings, name), strict=True)) for name in timings}
        engines = {name: timing._asdict() | leads[name] for name, timing in timings.items()}
        print(json.dumps(facts | {"engines": engines}))
        return
    headings = "requests a second", "geosim's lead", "core busy", "wall time", "lead by wall"
    title = f"{source.requests:,} requests of {size:,} bytes, {len(source.seeds):,} seeds, one core"
    table = Table(Column("engine", no_wrap=True), *(Column(text, justify="right") for text in headings), title=title)
    for name, timing in timings.items():
        by_rate, by_wall = lead(timings, name)
        values = timing.per_second, by_rate, timing.core_busy, timing.wall_seconds, by_wall
        forms = "{:,}", "{:.2f}x", "{:.0%}", "{:.1f} s", "{:.2f}x"
        cells = ["-" if value is None else form.format(value) for form, value in zip(forms, values, strict=True)]
        table.add_row(PEERS[name].title if name in PEERS else name, *cells)
        if timing.per_second is None:
            table.caption = "A missing rate needs more --requests: the warm-up took nearly all."
    Console().print(table)


def main() -> None:
    options = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        report(options, *run(options))
    except (BenchmarkError, KafkaException) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

"""Every command and web call, start-up included, on a small input and on one ten times larger."""

import itertools
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import geosim
from benchmarks.bench import Bench, Figure, best_seconds, on_core, seconds, write_requests
from geosim.streams.analysis.traffic import BID_STREAM, VENDOR, Traffic
from geosim.streams.wall.keys.hashing import Secret
from tests.broker import free_port
from tests.cluster import until
from tests.naive import SECRET

DEVICES = 30_000
SEEDS_A_DEVICE = 0.02
COMMANDS = """
    --help
    key {id}
    check {log} --json
    ingest {log} --live-cities {data}
    status {data}
    neighbours {id} {data}
    explain {id} {id} --ids {data}
    campaign seed c {seeds} {data}
    campaign seed rule --publisher {publisher} {data}
    campaign show c {data}
    campaign list {data}
    audience c --out {folder}/a.parquet {data}
    audience c --resolve {log} --out {folder}/a.csv {data}
    campaign holdout c --share 0.2 {data}
    campaign measure c --exposures {events} --conversions {events} {data}
    export {id} {data}
    forget {id} {data}
    study traffic {log}
    study network {data}
    study same-user {data}
    study interests {data}
    study timing {data}
    study fit {data}
    places impact {log} --min-visits 1
    places impact {data} --min-visits 1
"""


def run(bench: Bench) -> Iterator[Figure]:
    small, large = (dict(_timings(bench, bench.sized(DEVICES * times))) for times in (1, 10))
    for name, took in small.items():
        yield Figure(name, f"{_text(took)} / {_text(large[name])}")
    yield _matcher(bench)


def _timings(bench: Bench, devices: int) -> Iterator[tuple[str, float]]:
    traffic, folder = Traffic(devices, seed=bench.traffic_seed), bench.folder / f"calls-{devices}"
    folder.mkdir()
    seeds = traffic.device_ids(int(devices * SEEDS_A_DEVICE))
    events = [(device, traffic.end_ms) for device in traffic.device_ids(devices // 2)]
    (folder / "seeds").write_text("\n".join(seeds))
    (folder / "events").write_text("ifa,ts\n" + "".join(f"{d},{ts}\n" for d, ts in events))
    names = {"folder": folder, "seeds": folder / "seeds", "events": folder / "events", "id": seeds[0]}
    names |= {"log": write_requests(traffic, folder / "log"), "data": f"--data {folder}/store"}
    names["publisher"] = json.loads(next(traffic.batches(1)).requests()[0])["app"]["bundle"]
    for line in map(str.strip, COMMANDS.strip().splitlines()):
        title = line.replace(" {data}", "").replace("{folder}/", "").replace("{", "").replace("}", "")
        yield f"`{title}`", bench.geosim(*line.format(**names).split()).seconds
    yield from _web_timings(bench, folder / "store", seeds, events)
    (folder / "log").unlink()


def _web_timings(
    bench: Bench, data: Path, seeds: list[str], events: list[tuple[str, int]]
) -> Iterator[tuple[str, float]]:
    port = free_port()
    client = geosim.connect(f"127.0.0.1:{port}")
    calls: dict[str, Callable[[], object]] = {
        "status": client.status,
        "neighbours": partial(client.neighbours, seeds[1]),
        "neighbours of all seeds": partial(client.neighbours_of, seeds),
        "seed": partial(client.seed, "web", seeds),
        "show": partial(client.show, "web"),
        "audience": partial(client.audience, "web"),
        "measure": partial(client.measure, "c", events, events),
    }
    with bench.running("serve", "--data", data, "--web-port", port, stderr=subprocess.DEVNULL) as server:
        until(client.status, "the server")
        for name, call in calls.items():
            yield f"Python over HTTP: {name}", best_seconds(call)
        server.process.terminate()


def _matcher(bench: Bench) -> Figure:
    traffic = Traffic(bench.sized(200_000), seed=bench.traffic_seed, mix=BID_STREAM, consent=0.53)
    with bench.cluster() as cluster:
        worker = bench.start(cluster, "--tcf-vendor", VENDOR)
        cluster.settled()
        requests = [request for batch in itertools.islice(traffic.batches(), 10) for request in batch.requests()]
        cluster.publish("requests", requests)
        cluster.settled()
        worker.client.seed("c", traffic.device_ids(bench.sized(20_000)))
        cluster.settled()
        worker.stop()
        device_secret = Secret(SECRET).device_secret.hex()
        with geosim.Matcher(cluster.broker, device_secret, prefix=cluster.prefix, tcf_vendor=VENDOR) as matcher:
            members = [request for request in requests if matcher.match(request)]
            with on_core(bench.core):
                time.sleep(1)
                costs = [
                    seconds(lambda some=some: sum(map(len, map(matcher.match, some)))) / len(some)
                    for some in (requests, members)
                ]
    text = f"{costs[0] * 1e6:.1f} / {costs[1] * 1e6:.1f} µs"
    return Figure("`Matcher.match` on a raw request of the mix: any / a member's", text, "5 µs", max(costs) < 5e-6)


def _text(took: float) -> str:
    return f"{took * 1e3:.0f} ms" if took < 1 else f"{took:.1f} s"

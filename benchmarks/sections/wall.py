"""The wall alone, from records to keyed sightings: on narrow traffic, with one thing changed, and on the mix."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from benchmarks.bench import Bench, Figure, on_core
from geosim.streams.analysis.traffic import BID_STREAM, VENDOR, Mix, Traffic
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.reading.reader import Records
from geosim.streams.wall.wall import Wall
from tests.naive import SECRET

REQUESTS, AT_ONCE = 200_000, 10_000

Request = dict[str, Any]


class Variation(NamedTuple):
    mix: Mix = Mix()
    consent: float = 0
    rewrite: Callable[[Request], Request] | None = None
    live_cities: bool = False


def _flat(request: Request) -> Request:
    device = request["device"]
    fields = {name: device.get(name) for name in ("ip", "lmt", "connectiontype", "devicetype")}
    return {"device_id": device["ifa"], "ts": request["ts"], "publisher": request["app"]["bundle"], **fields}


def _openrtb_3(request: Request) -> Request:
    context = {name: request.pop(name) for name in ("app", "device", "regs", "user") if name in request}
    return {"ts": request.pop("ts"), "openrtb": {"ver": "3.0", "request": request | {"context": context}}}


def _tcf_in_gpp(request: Request) -> Request:
    return request | {"regs": {"gpp": "DBABMA~" + request.pop("user")["consent"], "gpp_sid": [2]}}


VARIATIONS = {
    "400 apps, with IFA and IPv4": Variation(),
    "150,000 publishers": Variation(Mix(publishers=150_000)),
    "cookie ids": Variation(Mix(browsers=1)),
    "IPv6": Variation(Mix(ipv6=1)),
    "ISO times": Variation(Mix(iso_times=1)),
    "each device's own TCF string": Variation(Mix(tcf=1), consent=1),
    "65,536 GPP strings": Variation(Mix(tcf=0, us_signals=65_536), consent=1),
    "each device's own GPP string": Variation(Mix(tcf=1), consent=1, rewrite=_tcf_in_gpp),
    "OpenRTB 3.0": Variation(rewrite=_openrtb_3),
    "flat events": Variation(rewrite=_flat),
    "`--live-cities`": Variation(live_cities=True),
    "the mix": Variation(BID_STREAM, consent=0.53),
}


def run(bench: Bench) -> Iterator[Figure]:
    for name, variation in VARIATIONS.items():
        requests = requests_of(variation, bench.sized(REQUESTS), bench.traffic_seed)
        with on_core(bench.core):
            cost, accepted = measure(requests, variation.live_cities)
        yield Figure(name, f"{cost * 1e6:.1f} µs a request, {accepted:.0%} accepted")


def requests_of(variation: Variation, count: int, seed: int) -> list[bytes]:
    traffic = Traffic(5 * count, seed=seed, mix=variation.mix, consent=variation.consent)
    requests = list(islice(chain.from_iterable(batch.requests() for batch in traffic.batches()), count))
    if rewrite := variation.rewrite:
        return [json.dumps(rewrite(json.loads(text)), separators=(",", ":")).encode() for text in requests]
    return requests


def measure(requests: list[bytes], live_cities: bool) -> tuple[float, float]:
    """Processor seconds a request, and the share accepted. No request comes twice, and the first quarter warms up."""
    wall = Wall(Secret(SECRET), WallSettings(tcf_vendor=VENDOR, cities=live_cities))
    wall.scan()
    now, costs, accepted = time.time_ns() // 10**6, [], 0
    for start in range(0, len(requests), AT_ONCE):
        records = Records.of(requests[start : start + AT_ONCE], start, now)
        began = time.thread_time()
        sightings = wall.records([records])
        costs.append((time.thread_time() - began) / len(sightings))
        accepted += int((sightings.verdict == 0).sum())
    warm = costs[len(costs) // 4 :]
    return sum(warm) / len(warm), accepted / len(requests)

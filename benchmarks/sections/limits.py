"""The largest calls that are allowed, and some that are not, each on a new server under a memory cap."""

import base64
import gzip
import http.client
import json
import random
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from benchmarks.bench import MEMORY_CAP, Bench, Figure, resident_mb
from geosim.streams.model.limits import MOST_IDS, MOST_LOOK_UPS
from tests.cluster import GEOSIM
from tests.served import ADMIN, READER, TOKENS, served

STADIUM, MALLS = 9_999, 15_000


class Case(NamedTuple):
    what: str
    path: str
    body: Callable[[], dict[str, Any] | bytes]
    status: int = 200
    token: str = ADMIN


def run(bench: Bench) -> Iterator[Figure]:
    """Homes of three, who share malls with 120 others, and one stadium that is just short of crowded."""
    chance, count = random.Random(0), bench.sized(3_000_000)
    ids = [str(uuid.UUID(int=chance.getrandbits(128), version=4)) for _ in range(count)]
    events, store = bench.folder / "limits.csv", bench.folder / "limits"
    with events.open("w") as file:
        file.write("device_id,place,publisher\n")
        file.writelines(f"{device},home{n // 3},app\n" for n, device in enumerate(ids))
        file.writelines(f"{device},stadium,app\n" for device in ids[-STADIUM:])
        file.writelines(f"{device},mall{n % MALLS},app\n" for n, device in enumerate(ids[MOST_IDS:]))
    bench.geosim("ingest", events, "--data", store)
    (seeds := bench.folder / "limits-seeds.txt").write_text("\n".join(ids[:-STADIUM:3]))
    bench.geosim(
        "campaign", "seed", "homes", seeds, "--metric", "count_w", "--top", 2, "--include-seeds", "--data", store
    )
    (fans := bench.folder / "limits-fans.txt").write_text("\n".join(ids[-STADIUM:][:499]))
    bench.geosim("campaign", "seed", "fans", fans, "--metric", "count_w", "--top", 0, "--data", store)
    for case in _cases(ids):
        copy = shutil.copytree(store, bench.folder / "limits-copy")
        body = case.body()
        with served(
            bench.folder, "serve", "--data", copy, program=[*MEMORY_CAP, *bench.pinned, *GEOSIM], **TOKENS
        ) as server:
            started = time.monotonic()
            status = _post(server.port, case, body if isinstance(body, bytes) else json.dumps(body).encode())
            seconds, peak = time.monotonic() - started, resident_mb(server.process.pid, "VmHWM")
        shutil.rmtree(copy)
        is_met = peak < 1000 and (status == case.status or bench.scale != 1)
        yield Figure(case.what, f"HTTP {status} in {seconds:.1f} s, peak {peak:.0f} MB", "1 GB", is_met)
    yield _outgrown_rule(bench, ids[-STADIUM:])


def _outgrown_rule(bench: Bench, fans: list[str]) -> Figure:
    with bench.cluster() as cluster:
        worker = cluster.start("--partitions", 2, program=[*MEMORY_CAP, *bench.pinned, *GEOSIM])
        cluster.settled()
        worker.client.seed("fans", places=["stadium"], top=0, metric="count_w")
        cluster.publish("requests", [{"device_id": device, "place": "stadium"} for device in fans])
        noticed = any("outgrown" in notice for notice in cluster.settled()["notices"])
        peak = resident_mb(worker.process.pid, "VmHWM")
    outcome = f"{'noticed' if noticed else 'not noticed'}, peak {peak:.0f} MB"
    return Figure("a worker whose rule grows to 100 million links", outcome, "1 GB", noticed and peak < 1000)


def _cases(ids: list[str]) -> list[Case]:
    most, fan, shoppers = ids[:MOST_IDS], ids[-1], ids[-MOST_LOOK_UPS - STADIUM : -STADIUM]
    neighbours, seed, upload = "/api/neighbours", "/api/campaigns/seed", "/api/campaigns/upload"
    wide = {"campaign": "c", "metric": "count_w"}

    def uploaded(text: bytes) -> dict[str, Any]:
        return {"seed": wide, "file": base64.b64encode(gzip.compress(text, 1)).decode()}

    def events() -> list[tuple[str, int]]:
        return [(device, 1_780_000_000_000) for device in most[: MOST_IDS // 2 - 50_000]]

    return [
        Case("one id 1,500 times, `top` 0, 9,999 neighbours", neighbours, lambda: {"ids": [fan] * 1500, "top": 0}, 400),
        Case("the same 195 times, just within the limit", neighbours, lambda: {"ids": [fan] * 195, "top": 0}),
        Case("200,000 look-ups at malls", neighbours, lambda: {"ids": shoppers, "metric": "count_w"}),
        Case("20,000 look-ups at malls by `match`", neighbours, lambda: {"ids": shoppers[:20_000], "metric": "match"}),
        Case("an upload that inflates to 200 MB", upload, lambda: uploaded(b"a123\n" * 40_000_000), 400),
        Case("a 250 MB body with the read-only token", "/api/forget", lambda: b" " * (250 << 20), 403, READER),
        Case("60 MB of two-letter ids", "/api/keys", lambda: {"ids": ["ab"] * 10_000_000}, 413),
        Case("an upload of 1,200,000 seeds", upload, lambda: uploaded("\n".join(most).encode())),
        Case("1,200,000 exclusions", seed, lambda: wide | {"exclude": most}),
        Case("1,200,000 erasures", "/api/forget", lambda: {"ids": most}),
        Case("a campaign with just under 20 million links", seed, lambda: wide | {"ids": ids[-1990:], "top": 0}),
        Case("a rule past 20 million links", seed, lambda: wide | {"places": ["stadium"], "top": 0}, 400),
        Case("an export of nearly 3 million members", "/api/campaigns/audience", lambda: {"campaign": "homes"}),
        Case("the same as CSV", "/api/campaigns/audience.csv", lambda: {"campaign": "homes"}),
        Case("a holdout on 5 million links", "/api/campaigns/holdout", lambda: {"campaign": "fans", "share": 0.5}),
        Case(
            "a measurement of 1,100,000 events",
            "/api/campaigns/measure",
            lambda: {"campaign": "fans", "exposures": events(), "conversions": events()},
        ),
    ]


def _post(port: int, case: Case, body: bytes) -> int:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
    try:
        connection.request("POST", case.path, body, {"Authorization": f"Bearer {case.token}"})
        response = connection.getresponse()
        response.read()
        return response.status
    finally:
        connection.close()

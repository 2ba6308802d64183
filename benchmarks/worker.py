"""geosim's turn: one worker, from the raw topic to the last update of every seed."""

import json
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmarks import topics
from benchmarks.timing import STALL_SECONDS, BenchmarkError, Progress, Timing, measure, pinned
from geosim.streams.analysis.traffic import VENDOR
from tests.broker import free_port
from tests.cluster import environment

POLL_SECONDS = 0.2


def run(source: topics.Input, folder: Path, name: str, core: int) -> Timing:
    seeds = [{"campaign": "benchmark", "device_id": device, "active": True} for device in source.seeds]
    topics.publish(source.broker, f"{name}.seeds", (json.dumps(seed).encode() for seed in seeds))
    port = free_port()
    command = [str(Path(sys.executable).with_name("geosim")), "worker", "--broker", source.broker]
    command += ["--data", str(folder), "--web-port", str(port), "--prefix", name, "--input", source.topic]
    command += ["--tcf-vendor", str(VENDOR)]
    env = environment(GEOSIM_SECRET=secrets.token_hex(32))
    statuses: list[dict[str, Any]] = []

    with pinned(command, core, env=env, stdout=sys.stderr) as process:
        timing = measure(_progress(process, port, source.requests, statuses), source.requests, core)

    if (accepted := statuses[-1]["accepted"]) != source.clean:
        raise BenchmarkError(f"geosim accepted {accepted:,} requests, and {source.clean:,} were clean.")
    if (updated := len(topics.latest(source.broker, f"{name}.neighbours"))) != len(seeds):
        raise BenchmarkError(f"geosim sent updates for {updated:,} of {len(seeds):,} seeds.")
    return timing


def _progress(
    process: subprocess.Popen[str], port: int, requests: int, statuses: list[dict[str, Any]]
) -> Iterator[Progress]:
    """All that was read counts as done, so work still under way at the warm-up's end is not credited."""
    read = 0
    while process.poll() is None:
        if status := _status(port):
            statuses.append(status)
            read = status["read"]
        if read > requests:
            raise BenchmarkError(f"geosim counted {read:,} of {requests:,} requests.")
        yield Progress(read, done=read, finished=bool(status and read == requests and status["lag"] == 0))
        time.sleep(POLL_SECONDS)


def _status(port: int) -> dict[str, Any] | None:
    """None while the worker is not ready."""
    connection = HTTPConnection("127.0.0.1", port, timeout=STALL_SECONDS)
    try:
        connection.request("GET", "/api/status")
        response = connection.getresponse()
        if response.status == HTTPStatus.SERVICE_UNAVAILABLE:
            return None
        if response.status != HTTPStatus.OK:
            raise BenchmarkError(f"geosim answered /api/status with {response.status}.")
        return dict(json.load(response))
    except OSError:
        return None
    finally:
        connection.close()

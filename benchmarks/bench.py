"""What the sections of the table share: two cores, a scratch folder, a broker, and large inputs made once."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks import topics
from benchmarks.timing import BenchmarkError
from geosim.streams.analysis.traffic import Traffic
from tests.broker import Broker
from tests.cluster import GEOSIM, Cluster, environment
from tests.naive import SECRET

MEMORY_CAP = ("prlimit", f"--data={3 << 29}")
"""It counts memory that is reserved and never used too, so it is half as much again as the target of 1 GB."""


class Figure(NamedTuple):
    what: str
    value: str
    target: str = ""
    met: bool | None = None


@dataclass
class Ran:
    process: subprocess.Popen[bytes]
    seconds: float = 0
    peak_mb: float = 0

    def watch_memory(self) -> None:
        """A child's resource usage would include the runner's own peak."""
        with suppress(OSError, StopIteration):
            while self.process.returncode is None:
                time.sleep(0.05)
                self.peak_mb = resident_mb(self.process.pid, "VmHWM")


class Bench(ExitStack):
    """geosim and its peers get one core. The broker, the load and the runner get the other."""

    def __init__(self, scale: float, traffic_seed: int, chart: Path | None = None) -> None:
        super().__init__()
        self.scale, self.traffic_seed, self.chart = scale, traffic_seed, chart
        self.core, *_, self.other_core = sorted(os.sched_getaffinity(0))
        self.pinned = ["taskset", "-c", str(self.core)]
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="geosim-benchmark")))
        os.sched_setaffinity(0, {self.other_core})

    def sized(self, count: int) -> int:
        return max(1, round(count * self.scale))

    @cached_property
    def broker(self) -> str:
        broker = Broker(self.folder / "kafka", {"log.segment.delete.delay.ms": 0}, core=self.other_core).start()
        self.callback(broker.kill)
        return broker.address

    @contextmanager
    def cluster(self) -> Iterator[Cluster]:
        with TemporaryDirectory(dir=self.folder) as folder, Cluster(self.broker, folder) as cluster:
            yield cluster
        topics.delete(self.broker, cluster.prefix)

    def start(self, cluster: Cluster, *arguments: object) -> Any:
        return cluster.start(*arguments, program=[*self.pinned, *GEOSIM])

    def fill(
        self,
        topic: str,
        requests: int,
        *,
        consent: float = 0,
        dirty: float = 0,
        mixed: bool = False,
        partitions: int = 4,
        **producer: Any,
    ) -> topics.Input:
        traffic = topics.traffic_for(requests, seed=self.traffic_seed, consent=consent, dirty=dirty, mixed=mixed)
        sizes = {"requests": requests, "seeds": self.sized(10_000), "partitions": partitions}
        return topics.fill(self.broker, topic, traffic, **sizes, producer=producer)

    def geosim(self, *arguments: object, cores: str | None = None, capped: bool = False) -> Ran:
        with self.running(*arguments, cores=cores, capped=capped) as ran:
            ran.process.wait()
        return ran

    @contextmanager
    def running(
        self, *arguments: object, cores: str | None = None, capped: bool = False, **options: Any
    ) -> Iterator[Ran]:
        """A command on the engine's core, which must end well by the end of the block."""
        command = ["taskset", "-c", cores or str(self.core), *GEOSIM, *map(str, arguments)]
        command = [*MEMORY_CAP, *command] if capped else command
        env = environment(GEOSIM_SECRET=SECRET)
        started = time.monotonic()
        ran = Ran(subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, **options))
        threading.Thread(target=ran.watch_memory, daemon=True).start()
        try:
            yield ran
            if ran.process.wait():
                raise BenchmarkError(f"{command} failed.")
            ran.seconds = time.monotonic() - started
        finally:
            ran.process.kill()

    @cached_property
    def large(self) -> tuple[Traffic, Path]:
        """Five million devices' sightings, as CSV."""
        traffic = Traffic(self.sized(5_000_000), seed=self.traffic_seed, days=8)
        return traffic, write_csv(traffic, self.folder / "large.csv")


def write_csv(traffic: Traffic, path: Path) -> Path:
    with path.open("w") as file:
        file.write("device_id,ip,ts\n")
        for batch in traffic.batches():
            file.write("".join(map("{},{},{}\n".format, batch.device, batch.ip, batch.ts)))
    return path


def write_requests(traffic: Traffic, path: Path) -> Path:
    with path.open("wb") as file:
        for batch in traffic.batches():
            file.write(b"\n".join([*batch.requests(), b""]))
    return path


def best_seconds(work: Callable[[], object], times: int = 3) -> float:
    return min(seconds(work) for _ in range(times))


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@contextmanager
def on_core(core: int) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def cpu_seconds(pids: Iterable[int]) -> float:
    ticks = (sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13])) for pid in pids)
    return sum(ticks) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid: int, field: str = "VmRSS") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def disk_bytes(folder: Path) -> int:
    return int(subprocess.run(["du", "-sb", folder], capture_output=True, text=True).stdout.split()[0])

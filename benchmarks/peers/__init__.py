"""The same ingestion job on other engines, and how each is built and started.

A peer reads raw requests from Kafka, hashes the device and the IP, and counts each (device,
location, slot) in two tables, one per order. It checks no consent, uses no secret, scores nothing
and (Flink aside) may count twice after a crash, so it does less than geosim. Ten times a second it
prints the requests it has read and the rows it has applied.
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import Progress, Timing, measure, pinned
from benchmarks.topics import Input
from tests.broker import DEPLOY

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "geosim-peers"
WITH_JAVA = str(DEPLOY / "with-java")


def jvm(name: str) -> list[str]:
    sources = ["Wall.java", f"{name}.java"]
    text = b"".join((HERE / "jvm" / file).read_bytes() for file in ("pom.xml", *sources))
    jars = CACHE / f"{name}-{hashlib.sha256(text).hexdigest()[:12]}"
    if not (jars / f"{name}.class").exists():
        print(f"Building {name} in {jars}.", file=sys.stderr)
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
        maven = ["mvn", "-q", "-B", "-P", name, f"-DoutputDirectory={jars}", goal]
        javac = ["javac", "-proc:none", "-Xlint:-removal", "-cp", f"{jars}/*", "-d", str(jars), *sources]
        for step in maven, javac:
            subprocess.run([WITH_JAVA, *step], cwd=HERE / "jvm", check=True, stdout=sys.stderr)
    options = ["-Xms3g", "-Xmx6g", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
    return [WITH_JAVA, "java", *options, "-cp", f"{jars}:{jars}/*", name]


def python(script: str, *packages: str) -> list[str]:
    extras = [f"--with={package}" for package in (*packages, "mmh3", "msgspec")]
    uv = [os.environ.get("UV", "uv"), "run", "-q", "--no-project", "--python", sys.executable]
    subprocess.run([*uv, *extras, "python", "-c", ""], check=True)  # Installs now, off the clock.
    return [*uv, *extras, "python", "-B", str(HERE / script)]


class Peer(NamedTuple):
    title: str
    build: Callable[[], list[str]]
    """Fetches or compiles what is missing, and returns the command."""
    arguments: tuple[str, ...] = ()

    def run(self, source: Input, folder: Path, name: str, core: int) -> Timing:
        command = [*self.build(), source.broker, source.topic, str(folder), name, *self.arguments]
        with pinned(command, core, stdout=subprocess.PIPE) as process:
            return measure(_progress(process.stdout or (), source.requests), source.requests, core)


def _progress(lines: Iterable[str], requests: int) -> Iterator[Progress]:
    for line in lines:
        if re.fullmatch(r"\d+ \d+\n", line):
            read, rows = map(int, line.split())
            yield Progress(read, done=rows // 2, finished=rows >= 2 * requests)


_FAUST = "faust-streaming==0.15.3", "aiokafka==0.14.0", "rocksdict", "confluent-kafka"
PEERS = {
    "kafka-streams": Peer("Kafka Streams, RocksDB", lambda: jvm("KafkaStreamsPeer")),
    "flink": Peer("Flink, RocksDB", lambda: jvm("FlinkPeer"), ("rocksdb",)),
    "flink-heap": Peer("Flink, in memory", lambda: jvm("FlinkPeer"), ("hashmap",)),
    "quix": Peer("Quix Streams, RocksDB", lambda: python("quix_peer.py", "quixstreams==3.28.1")),
    "faust": Peer("Faust, an event at a time", lambda: python("faust_peer.py", *_FAUST)),
}

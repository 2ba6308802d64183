"""A real Apache Kafka broker on loopback, for tests and benchmarks."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

DEPLOY = Path(__file__).resolve().parents[1] / "deploy" / "kafka"
STARTED = "Kafka Server started"
START_SECONDS = 900  # The first start may install Java and download Kafka.


def free_port(count: int = 1) -> int:
    """The first of `count` free ports in a row, below those that outgoing connections are given."""
    while True:
        first = random.SystemRandom().randrange(20_000, 32_000)
        try:
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return first


class Broker:
    """Keeps its port and its data across restarts. `properties` are read at every start.

    The listeners are named CLIENT and CONTROLLER. With `core`, the broker runs on that core only.
    """

    def __init__(
        self, folder: Path | str, properties: Mapping[str, object] | None = None, *, core: int | None = None
    ) -> None:
        self.folder = Path(folder)
        self.properties = dict(properties or {})
        self.port = free_port(2)
        self.address = f"127.0.0.1:{self.port}"
        self.log = self.folder / "broker.log"
        self.environment: dict[str, str] = {}
        self._pin = [] if core is None else ["taskset", "-c", str(core)]
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> Self:
        """Returns once the broker serves clients. Its output since then is in the file `log`."""
        self.launch()
        return self.started()

    def launch(self) -> None:
        if self._process is not None:
            raise RuntimeError("The broker is already running.")
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = [f"{name}={value}" for name, value in self.properties.items()]
        command = [*self._pin, str(DEPLOY / "broker"), str(self.folder), str(self.port), *settings]
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | self.environment)

    def started(self) -> Self:
        assert self._process
        try:
            self._wait_until_started(self._process)
        except BaseException:
            self.kill()
            raise
        return self

    def _wait_until_started(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while STARTED not in self.log.read_text(errors="replace"):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{self.log.read_text(errors='replace')[-4000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        """A clean shutdown."""
        if self._process is not None:
            self._process.terminate()
            try:
                self._process.wait(60)
            finally:
                self.kill()

    def kill(self) -> None:
        """A crash: SIGKILL."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its sockets stay open and nothing answers, as when a machine drops off the network."""
        self.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.send_signal(signal.SIGCONT)

    def send_signal(self, number: int) -> None:
        assert self._process
        self._process.send_signal(number)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

"""The one stopwatch that every engine is timed with."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

STALL_SECONDS = 600


class BenchmarkError(Exception):
    """An engine failed or gave a wrong answer, so it has no time."""


class Progress(NamedTuple):
    read: int
    done: int
    """Requests that are not credited to the engine if the stopwatch starts now."""
    finished: bool


class Timing(NamedTuple):
    per_second: int | None
    """After the warm-up. None if under a quarter of the input was left by then."""
    core_busy: float | None
    """How much of that time the core was working. Well under 1, the engine was waiting."""
    wall_seconds: float
    """From the start of the process, warm-up included."""


@contextmanager
def pinned(command: list[str], core: int, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """A process on one core, killed afterwards with its children."""
    command = ["taskset", "-c", str(core), *command]
    with subprocess.Popen(command, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def busy_seconds(core: int) -> float:
    lines = Path("/proc/stat").read_text().splitlines()
    _, user, nice, system, *_ = next(line for line in lines if line.startswith(f"cpu{core} ")).split()
    return (int(user) + int(nice) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(
    reports: Iterable[Progress], requests: int, core: int, clock: Callable[[], float] = time.monotonic
) -> Timing:
    """Times an engine that has just been started.

    Start-up and the first quarter of the input are left out as warm-up, so that a JIT has its chance.
    """
    began = moved = warm_at = clock()
    last, left, busy = None, None, 0.0
    for progress in reports:
        now = clock()
        if progress.finished:
            if left is None or left < requests / 4:
                return Timing(None, None, round(now - began, 2))
            seconds = now - warm_at
            core_busy = (busy_seconds(core) - busy) / seconds
            return Timing(round(left / seconds), round(core_busy, 2), round(now - began, 2))
        if left is None and progress.read >= requests / 4:
            warm_at, left, busy = now, requests - progress.done, busy_seconds(core)
        if progress != last:
            last, moved = progress, now
        elif now - moved > STALL_SECONDS:
            raise BenchmarkError(f"The engine stalled after reading {progress.read:,} requests.")
    raise BenchmarkError("The engine stopped before it had finished.")

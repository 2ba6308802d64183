"""The time. Stages take a clock as an argument, so that tests can move it."""

import time
from collections.abc import Callable

Clock = Callable[[], int]
"""Epoch milliseconds."""

DAY_MS = 86_400_000


def now_ms() -> int:
    return time.time_ns() // 1_000_000

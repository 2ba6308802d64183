"""Runs the stages of a load side by side. Their heavy parts all let go of Python's lock."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_DEPTH = 3


def prefetched(items: Iterator[T], *, piped: bool) -> Iterator[T]:
    """The same items, made by another thread if there is another core. A pipe could keep that waiting for ever."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if piped or cores < 2:
        yield from items
        return
    thread = ThreadPoolExecutor(1)
    try:
        upcoming = deque(thread.submit(next, items, None) for _ in range(_DEPTH))
        while (item := upcoming.popleft().result()) is not None:
            upcoming.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)

"""Runs the stages of a load side by side. Their heavy parts all let go of Python's lock."""

import os
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Generic, TypeVar

T = TypeVar("T")

MOST_THREADS = 4
_DEPTH = 3
_JOB_DEPTH = 12

_own = threading.local()


def prefetched(items: Iterator[T], *, piped: bool) -> Generator[T, None, None]:
    """The same items, made by another thread if there is another core. A pipe could keep that waiting for ever."""
    if piped or _cores() < 2 or getattr(_own, "has_rivals", False):
        yield from items
        return
    maker = _Maker(items, _DEPTH)
    try:
        yield from maker.items()
    finally:
        maker.stop()


def side_by_side(jobs: Iterator[Iterator[T]], *, piped: bool) -> Generator[T, None, None]:
    """The items of one job after another, while each core works ahead on a job of its own."""
    if piped or _cores() < 2:
        for job in jobs:
            yield from job
        return
    first = list(islice(jobs, 2))
    if len(first) < 2:
        for job in first:
            yield from prefetched(job, piped=False)
        return
    running = deque(_Maker(job, _JOB_DEPTH, has_rivals=True) for job in first)
    try:
        while running:
            room = min(_cores(), MOST_THREADS) + 1 - len(running)
            running.extend(_Maker(job, _JOB_DEPTH, has_rivals=True) for job in islice(jobs, room))
            yield from running[0].items()
            running.popleft().stop()
    finally:
        for maker in running:
            maker.stop()


class _Maker(Generic[T]):
    """A thread that stays `depth` items ahead. One with rivals starts no threads of its own: the cores are taken."""

    def __init__(self, items: Iterator[T], depth: int, *, has_rivals: bool = False) -> None:
        self._items = items
        self._thread = ThreadPoolExecutor(1, initializer=setattr, initargs=(_own, "has_rivals", has_rivals))
        self._upcoming = deque(self._ask() for _ in range(depth))

    def items(self) -> Iterator[T]:
        while (item := self._upcoming.popleft().result()) is not None:
            self._upcoming.append(self._ask())
            yield item

    def stop(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _ask(self) -> Future[T | None]:
        return self._thread.submit(next, self._items, None)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

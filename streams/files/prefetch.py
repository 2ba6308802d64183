"""Runs the stages of a load side by side. Their heavy parts all let go of Python's lock."""

import os
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

T = TypeVar("T")

_DEPTH = 3


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def prefetched(items: Iterator[T], *, piped: bool) -> Generator[T, None, None]:
    """The same items, made by another thread if there is another core. A pipe could keep that waiting for ever."""
    if piped or cores() < 2:
        yield from items
        return
    with Prefetcher(items, _DEPTH) as ahead:
        yield from ahead


class Prefetcher(Iterator[T]):
    """Its thread starts at once, and stays `depth` items ahead."""

    def __init__(self, items: Iterator[T], depth: int) -> None:
        self._items = items
        self._thread = ThreadPoolExecutor(1)
        self._upcoming = deque(self._thread.submit(next, items, None) for _ in range(depth))

    def __next__(self) -> T:
        self._upcoming.append(self._thread.submit(next, self._items, None))
        if (item := self._upcoming.popleft().result()) is None:
            raise StopIteration
        return item

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)

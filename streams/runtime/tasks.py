"""Background tasks that end with their block, which raises the first failure of any of them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")


class Tasks:
    def __init__(self) -> None:
        self._owner = asyncio.current_task()
        self.running: set[asyncio.Task[None]] = set()
        self.failure: BaseException | None = None
        self.open = True

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(self._watched(work))
        self.running.add(task)
        task.add_done_callback(self.running.discard)
        task.add_done_callback(lambda _: work.close())  # It may be cancelled before it begins.
        return task

    def offer(self, work: Callable[[T], Coroutine[Any, Any, None]], argument: T) -> asyncio.Task[None] | None:
        """Starts work, unless the block is ending."""
        return self.start(work(argument)) if self.open else None

    async def _watched(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception as failure:
            self.failure = self.failure or failure
            if self.open and self._owner:
                self.open = False
                self._owner.cancel()


@asynccontextmanager
async def together() -> AsyncIterator[Tasks]:
    """Unlike a `TaskGroup`, it cancels its tasks at the end, and starts nothing once one has failed."""
    tasks = Tasks()
    try:
        yield tasks
    finally:
        tasks.open = False
        for task in tasks.running:
            task.cancel()
        if tasks.running:
            await asyncio.wait(tasks.running)
        if tasks.failure:
            raise tasks.failure


async def yield_to_loop() -> None:
    """Lets other work go on between the steps of a long job. It needs no event loop.

    It yields many times, since a fetch needs dozens of turns of the loop, and an idle turn costs little.
    """
    for _ in range(30):
        await asyncio.sleep(0)


def run_without_loop(steps: Coroutine[Any, Any, T]) -> T:
    """Runs one of the engine's coroutines. It needs no event loop, so it also works inside a notebook's."""
    try:
        while True:
            steps.send(None)
    except StopIteration as done:
        result: T = done.value
        return result

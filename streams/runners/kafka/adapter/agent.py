"""A Faust agent whose events are whole batches, and whose failures are not swallowed."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import faust

from geosim.streams.runtime.tasks import together

T = TypeVar("T")
Submit = Callable[[T], Awaitable[asyncio.Event]]
"""Queues a batch. The event is set once that has been handled."""


class Agent:
    """Faust would restart a failed agent at its next event, and carry on with the old partitions' batches.

    Here the work belongs to `run`: a failure is raised there, and when `run` is cancelled at a
    rebalance, the batch in hand is cancelled with it and a waiting one is dropped.
    """

    def __init__(self, app: faust.App, name: str) -> None:
        self._channel = app.channel(maxsize=1)

        @app.agent(self._channel, name=name)
        async def agent(turns: faust.StreamT[Callable[[], asyncio.Task[None] | None]]) -> None:
            async for begin in turns:
                if work := begin():
                    await asyncio.wait([work])

    async def run(self, feed: Callable[[Submit[T]], Awaitable[None]], handle: Callable[[T], Awaitable[None]]) -> None:
        """Runs `feed`, which may read ahead by one batch while `handle` takes the batches in order."""

        async def submit(batch: T) -> asyncio.Event:
            async def work(handled: asyncio.Event) -> None:
                await handle(batch)
                handled.set()

            handled = asyncio.Event()
            await self._channel.send(value=lambda: tasks.offer(work, handled))
            return handled

        async with together() as tasks:
            await feed(submit)
            await asyncio.Event().wait()

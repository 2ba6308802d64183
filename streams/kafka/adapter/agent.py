"""A Faust agent whose events are whole batches, and whose failures are not swallowed."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import faust

from streams.tasks import together

T = TypeVar("T")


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

    async def run(
        self,
        feed: Callable[[Callable[[T], Awaitable[object]]], Awaitable[None]],
        handle: Callable[[T], Coroutine[Any, Any, None]],
    ) -> None:
        """Runs `feed`, which reads ahead by one batch while `handle` takes the batches in order."""
        async with together() as tasks:
            await feed(lambda batch: self._channel.send(value=lambda: tasks.offer(handle, batch)))
            await asyncio.Event().wait()

"""Sends each read to a shard's owner, and to its standbys if the owner cannot answer."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

import msgspec

from geosim.scoring.visits import Visits
from geosim.streams.runners.kafka.copies import Copies
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.store.graph import Host, Read, ShardSummary

AVOID_SECONDS = 5
"""For so long after a worker has failed a call, it is asked last."""
TRIES = 2
"""A call can fail for one of its shards alone, which has just moved."""

T = TypeVar("T")
A = TypeVar("A")


class Router:
    """A `Host` of every shard. The hosts behind it leave out of their answers the shards that they do not serve."""

    def __init__(self, local: Copies, shards: int) -> None:
        self._local = local
        self.holders: list[list[Host]] = [[] for _ in range(shards)]
        """Each shard's owner, and then its standbys."""
        self._failed_at: dict[Host, float] = {}
        self._last_asked: dict[int, Host] = {}
        self._cursor_masks = [0] * shards
        """Each changes whenever another copy answers, as what was read from one says nothing about the next."""

    async def read(self, read: Read) -> dict[int, Visits]:
        return await self._ask(read.keys, lambda host, keys: host.read(msgspec.structs.replace(read, keys=keys)))

    async def summaries(self, cursors: dict[int, int]) -> dict[int, ShardSummary]:
        masks = self._cursor_masks
        unmasked = {number: cursor ^ masks[number] for number, cursor in cursors.items()}
        found = await self._ask(unmasked, lambda host, some: host.summaries(some))
        return {
            number: msgspec.structs.replace(one, cursor=one.cursor ^ masks[number]) for number, one in found.items()
        }

    async def _ask(
        self, questions: Mapping[int, T], ask: Callable[[Host, dict[int, T]], Awaitable[dict[int, A]]]
    ) -> dict[int, A]:
        answers: dict[int, A] = {}
        tries = Counter[tuple[int, Host]]()
        failures: dict[int, UnavailableError] = {}

        async def try_host(host: Host, some: dict[int, T]) -> None:
            tries.update((number, host) for number in some)
            try:
                found = await ask(host, some)
            except UnavailableError as failure:
                self._failed_at[host] = time.monotonic()
                failures.update(dict.fromkeys(some, failure))
            else:
                answers.update(found)
                for number in found:
                    self._note_answer(number, host)

        while unanswered := questions.keys() - answers.keys():
            calls: dict[Host, dict[int, T]] = {}
            for number in sorted(unanswered):
                if (host := self._next_host(number, tries)) is None:
                    raise failures.get(
                        number, UnavailableError(f"Partition {number} is recovering: try again shortly.")
                    )
                calls.setdefault(host, {})[number] = questions[number]
            if len(calls) == 1:  # It saves a task and a turn of the loop.
                await try_host(*calls.popitem())
            else:
                await asyncio.gather(*(try_host(host, some) for host, some in calls.items()))
        return answers

    def _next_host(self, number: int, tries: Counter[tuple[int, Host]]) -> Host | None:
        def is_doubtful(host: Host) -> bool:
            if host is self._local:
                return not self._local.is_caught_up(number)  # Others may have taken over while this worker stalled.
            return host in self._failed_at and time.monotonic() - self._failed_at[host] < AVOID_SECONDS

        hosts = (host for host in self.holders[number] if tries[number, host] < TRIES)
        return min(hosts, key=lambda host: (tries[number, host], is_doubtful(host)), default=None)

    def _note_answer(self, number: int, host: Host) -> None:
        if self._last_asked.get(number) is not host:
            self._last_asked[number] = host
            self._cursor_masks[number] = secrets.randbits(62)

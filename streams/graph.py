"""The network as scoring reads it: each read goes to the hosts of the shards that own its keys."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Literal, Protocol, TypeVar

import msgspec
import numpy as np

from scoring.arrays import Keys
from scoring.slots import Span
from scoring.visits import Visits
from streams.aggregation import touched
from streams.aggregation.census import Census
from streams.aggregation.touched import Touched
from streams.frames import shard_of

T = TypeVar("T")
Question = Literal["profiles", "visitors", "popularity", "history"]


class Read(msgspec.Struct):
    question: Question
    keys: dict[int, Keys]
    """By partition."""
    timing: str
    span: Span


class Survey(msgspec.Struct):
    census: Census
    cursor: int
    touched: Touched | None


class Host(Protocol):
    """Whoever has some of the shards. It raises `UnavailableError` for one that it cannot answer for."""

    async def read(self, read: Read) -> dict[int, Visits]: ...

    async def survey(self, cursors: dict[int, int]) -> dict[int, Survey]: ...


class ShardedGraph:
    """A `scoring.network.Graph` for one span, with the recounts as they stood when it was opened."""

    def __init__(self, hosts: Sequence[Host], span: Span, surveys: Sequence[Survey]) -> None:
        self._hosts = hosts
        self.span = span
        censuses = [survey.census for survey in surveys]
        self.devices = sum(census.devices for census in censuses)
        self.over_limit = np.concatenate([census.over_limit for census in censuses])
        self.crowded = np.concatenate([census.crowded for census in censuses])
        self.stamps = [census.stamp for census in censuses]
        self.cursors = [survey.cursor for survey in surveys]
        known = [survey.touched for survey in surveys if survey.touched is not None]
        self.touched = touched.join(known) if len(known) == len(surveys) else None
        """The keys touched since the cursors that it was opened with, or None for any."""

    @classmethod
    async def open(cls, hosts: Sequence[Host], span: Span, cursors: Sequence[int] = ()) -> "ShardedGraph":
        """`hosts` has the host of each partition."""
        since = dict(enumerate(cursors or [-1] * len(hosts)))
        return cls(hosts, span, await _scatter(hosts, since, lambda host, part: host.survey(part)))

    async def profiles(self, devices: Keys, timing: str) -> Visits:
        return await self._read("profiles", devices, timing)

    async def visitors(self, locations: Keys, timing: str) -> Visits:
        return await self._read("visitors", locations, timing)

    async def popularity(self, locations: Keys, timing: str) -> Visits:
        return await self._read("popularity", locations, timing)

    async def history(self, devices: Keys) -> Visits:
        """Every row still held for these devices, with its slot."""
        return await self._read("history", devices, "any")

    async def _read(self, question: Question, keys: Keys, timing: str) -> Visits:
        bounds = shard_of(keys, len(self._hosts)).searchsorted(np.arange(1, len(self._hosts)))
        by_partition = {number: some for number, some in enumerate(np.split(keys, bounds)) if len(some)}
        span = Span() if question == "history" else self.span
        return Visits.join(
            await _scatter(self._hosts, by_partition, lambda host, part: host.read(Read(question, part, timing, span)))
        )


A = TypeVar("A")


async def _scatter(
    hosts: Sequence[Host],
    questions: Mapping[int, T],
    ask: Callable[[Host, dict[int, T]], Awaitable[dict[int, A]]],
) -> list[A]:
    """One call to each host that has a part in the questions. The answers come in partition order."""
    parts: dict[Host, dict[int, T]] = {}
    for partition, question in questions.items():
        parts.setdefault(hosts[partition], {})[partition] = question
    calls = [ask(host, part) for host, part in parts.items()]
    # A lone host is awaited directly, so that the embedded engine needs no event loop.
    replies = [await calls[0]] if len(calls) == 1 else await asyncio.gather(*calls) if calls else []
    answers = {partition: answer for reply in replies for partition, answer in reply.items()}
    return [answers[partition] for partition in questions]

"""The network as scoring reads it: each read goes to the hosts of the shards that own its keys."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal, Protocol, TypeVar

import msgspec
import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, Mask, among, distinct
from geosim.scoring.kinds import DeviceKinds, usual_kinds
from geosim.scoring.slots import Span
from geosim.scoring.visits import Visits
from geosim.streams.model.frames import Kind, first_keys, shard_of
from geosim.streams.store import touched
from geosim.streams.store.census import Census
from geosim.streams.store.touched import Touched

T = TypeVar("T")
Question = Literal["rows", "visitors", "popularity", "history", "holders", "city_flows", "devices", "home_visitors"]


class Read(msgspec.Struct):
    question: Question
    keys: dict[int, Keys]
    """By partition."""
    span: Span
    kind: Kind = Kind.PROFILE
    timing: str = "any"
    min_visits: int = 0
    most: int = 0
    """How many devices to list, from the one key given."""


class ShardSummary(msgspec.Struct):
    census: Census
    cursor: int
    touched: Touched | None


class Host(Protocol):
    """This process or another worker, with some of the shards. It raises `UnavailableError` if it cannot answer."""

    async def read(self, read: Read) -> dict[int, Visits]: ...

    async def summaries(self, cursors: dict[int, int]) -> dict[int, ShardSummary]: ...


class ShardedGraph:
    """A `scoring.network.Graph` for one span, with the recounts as they stood when it was opened."""

    def __init__(self, hosts: Sequence[Host], span: Span, summaries: Sequence[ShardSummary]) -> None:
        self._hosts = hosts
        self.span = span
        censuses = [summary.census for summary in summaries]
        self.devices = sum(census.devices for census in censuses)
        self.over_limit = np.concatenate([census.over_limit for census in censuses])
        self.crowded = np.concatenate([census.crowded for census in censuses])
        self.stamps = [census.stamp for census in censuses]
        self.cursors = [summary.cursor for summary in summaries]
        known = [summary.touched for summary in summaries if summary.touched is not None]
        self.touched = touched.join(known) if len(known) == len(summaries) else None
        """The keys touched since the cursors that it was opened with, or None if any key may have been."""
        self.rows_read = 0

    @classmethod
    async def open(cls, hosts: Sequence[Host], span: Span, cursors: Sequence[int] = ()) -> "ShardedGraph":
        """`hosts` has the host of each partition."""
        since = dict(enumerate(cursors or [-1] * len(hosts)))
        return cls(hosts, span, await _scatter(hosts, since, lambda host, part: host.summaries(part)))

    async def devices_from(self, first: int, most: int) -> Keys:
        """The devices in the window whose keys are `first` or higher, in order: `most` of them, or all that remain."""
        start, found = np.array([first], np.uint64), NO_KEYS
        for partition in range(shard_of(start, len(self._hosts))[0], len(self._hosts)):
            if len(found) < most:
                listed = await self._read(Read("devices", {partition: start}, self.span, most=most - len(found)))
                found = np.concatenate([found, listed.key])
        return found

    async def profiles(self, devices: Keys, timing: str) -> Visits:
        return await self._read(Read("rows", self._split(devices), self.span, Kind.PROFILE, timing))

    async def visitors(self, locations: Keys, timing: str) -> Visits:
        return await self._read(Read("visitors", self._split(locations), self.span, Kind.VISITOR, timing))

    async def popularity(self, locations: Keys, timing: str) -> Visits:
        return await self._read(Read("popularity", self._split(locations), self.span, Kind.VISITOR, timing))

    async def home_visitors(self, locations: Keys) -> Visits:
        return await self._read(Read("home_visitors", self._split(locations), self.span, Kind.VISITOR, "slot"))

    async def kinds(self, devices: Keys) -> DeviceKinds:
        reports = await self._read(Read("rows", self._split(distinct(devices)), self.span, Kind.DEVICE_KIND))
        return usual_kinds(reports, devices)

    async def seen_at(self, locations: Keys) -> Keys:
        """The devices seen at any of these locations, crowded or not."""
        return distinct((await self._read(Read("rows", self._split(locations), self.span, Kind.VISITOR))).other)

    async def seen_on(self, publishers: Keys, partitions: Iterable[int] | None = None) -> Keys:
        """The devices, of some partitions or all, seen on any of these publishers. It takes a scan."""
        keys = dict.fromkeys(range(len(self._hosts)) if partitions is None else partitions, publishers)
        return distinct((await self._read(Read("holders", keys, self.span, Kind.PUBLISHER))).key)

    async def history(self, devices: Keys, kind: Kind = Kind.PROFILE) -> Visits:
        """Every row still held for these devices, with its slot."""
        return await self._read(Read("history", self._split(devices), Span(), kind))

    async def holds(self, devices: Keys) -> Mask:
        """Which devices, in any order, still have rows."""
        return among(devices, (await self.history(distinct(devices))).key)

    async def city_flows(self, min_visits: int) -> tuple[Visits, Visits]:
        """Records, and devices, by origin and destination, as `origin_flows` gives them. It takes a scan."""
        everywhere = dict.fromkeys(range(len(self._hosts)), NO_KEYS)
        flows = (await self._read(Read("city_flows", everywhere, self.span, Kind.CITY, min_visits=min_visits))).folded()
        return flows.where(flows.slot == 0), flows.where(flows.slot == 1).timed("any")

    def _split(self, keys: Keys) -> dict[int, Keys]:
        bounds = [*keys.searchsorted(first_keys(len(self._hosts))).tolist(), len(keys)]
        return {number: keys[low:high] for number, (low, high) in enumerate(pairwise(bounds)) if low < high}

    async def _read(self, read: Read) -> Visits:
        def ask(host: Host, keys: dict[int, Keys]) -> Awaitable[dict[int, Visits]]:
            return host.read(msgspec.structs.replace(read, keys=keys))

        rows = Visits.join(await _scatter(self._hosts, read.keys, ask))
        self.rows_read += len(rows)
        return rows


A = TypeVar("A")


async def _scatter(
    hosts: Sequence[Host], questions: Mapping[int, T], ask: Callable[[Host, dict[int, T]], Awaitable[dict[int, A]]]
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

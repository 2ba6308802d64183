"""The calls between workers, both ends of them."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

import aiohttp
import msgspec

from geosim.scoring.households.ids import Households
from geosim.scoring.visits import Visits
from geosim.streams.model import codec
from geosim.streams.model.monitoring_answers import Vitals
from geosim.streams.runners.kafka.households import Owner
from geosim.streams.runners.kafka.lag import Report
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.store.graph import Host, Read, ShardSummary
from geosim.streams.store.households import HouseholdRead

PATH = "/internal/{cluster}/{call}"
CONTENT_TYPE = "application/x-geosim"
TIMEOUT = aiohttp.ClientTimeout(total=30, sock_connect=2)

T = TypeVar("T")


class Member(Host, Owner, Protocol):
    """A worker, this one or another."""

    async def report(self) -> Report: ...


_READS: dict[str, Any] = {"read": Read, "summaries": dict[int, int], "own_households": HouseholdRead}


async def answer(member: Member, call: str, body: bytes) -> bytes:
    if call == "report":
        return codec.encode(await member.report())
    method: Callable[[Any], Awaitable[object]] = getattr(member, call)
    return codec.encode(await method(codec.decode(body, _READS[call], "Another worker's call")))


class Peer:
    """The cluster's id is in the path, so that another cluster's worker at a reused address cannot answer."""

    def __init__(self, url: str, cluster: str, token: str | None) -> None:
        headers = {"Content-Type": CONTENT_TYPE} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._session = aiohttp.ClientSession(headers=headers, timeout=TIMEOUT)
        self.url = url.rstrip("/")
        self._cluster = cluster

    async def close(self) -> None:
        """It also ends any call that still waits for a stalled worker."""
        await self._session.close()

    async def read(self, read: Read) -> dict[int, Visits]:
        return await self._call("read", read, dict[int, Visits])

    async def summaries(self, cursors: dict[int, int]) -> dict[int, ShardSummary]:
        return await self._call("summaries", cursors, dict[int, ShardSummary])

    async def own_households(self, read: HouseholdRead) -> dict[int, Households]:
        return await self._call("own_households", read, dict[int, Households])

    async def report(self) -> Report:
        return await self._call("report", None, Report)

    async def vitals(self) -> Vitals:
        return await self._call("vitals", None, Vitals)

    async def _call(self, call: str, question: object, kind: type[T]) -> T:
        url = self.url + PATH.format(cluster=self._cluster, call=call)
        if self._session.closed:
            raise UnavailableError("The workers are sharing out the partitions: try again shortly.")
        try:
            async with self._session.post(url, data=codec.encode(question)) as response:
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError):
            raise UnavailableError(f"The worker at {self.url} does not answer: try again shortly.") from None
        if response.status == 503:
            raise UnavailableError(msgspec.json.decode(body)["error"])
        if response.status != 200:
            raise UnavailableError(
                f"The worker at {self.url} refuses this one (HTTP {response.status}): all need the same token, and "
                "each its own address."
            )
        return codec.decode(body, kind, "Another worker's answer")

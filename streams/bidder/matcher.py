"""For a bidder: which campaigns is this raw request in? It answers from memory."""

import asyncio
import threading
import time
from contextlib import suppress
from typing import Any, Self

from geosim.streams.bidder.requests import RequestReader
from geosim.streams.bidder.topic_copy import TopicCopy
from geosim.streams.model.household_answers import HouseholdRecord
from geosim.streams.model.keys import campaign_and_key
from geosim.streams.outputs.audiences import Membership
from geosim.streams.runners.kafka.adapter.connection import Access
from geosim.streams.runners.kafka.topics import Topics
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.tasks import together
from geosim.streams.wall.keys.hashing import Hasher, parse_secret
from geosim.streams.wall.rules.ids import canonical_device

Leases = tuple[tuple[str, float], ...]
"""A device's campaigns, with the second at which each lapses."""


class Matcher:
    """Follows the audience topic in a thread of its own. It is ready, and up to date, once it is made.

    `device_secret` is what `geosim device-secret` prints. `access` takes the worker's Kafka options,
    such as `sasl_username`, or a function as `sasl_token_hook`. With `households` it follows their topic too.
    """

    def __init__(
        self,
        broker: str,
        device_secret: str,
        *,
        prefix: str = "geosim",
        tcf_vendor: int | None = None,
        households: bool = False,
        **access: Any,
    ) -> None:
        self._key = Hasher(parse_secret(device_secret)).key_of_utf8
        self._requests = RequestReader(tcf_vendor)
        kafka, topics = Access(broker, **access), Topics(prefix)
        self._audience = TopicCopy(kafka, topics.audience, Membership, _update_leases)
        self._households = (
            TopicCopy(kafka, topics.households, HouseholdRecord, _update_household) if households else None
        )
        self._copies: list[TopicCopy[Any, Any]] = [self._audience, *filter(None, [self._households])]
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._follow())
        self._thread = threading.Thread(target=self._run, name="geosim-matcher", daemon=True)
        self._thread.start()
        for copy in self._copies:
            copy.ready.result()

    def match(self, request: bytes, exchange: str = "") -> list[str]:
        """The campaigns of an OpenRTB request's device. There are none if it is malformed or carries a refusal."""
        canonical = self._requests.permitted_device(request, exchange)
        return [] if canonical is None else self._campaigns(canonical)

    def household(self, request: bytes, exchange: str = "") -> str | None:
        """The id of the household of a request's device, under the same conditions. It needs `households=True`."""
        canonical = self._requests.permitted_device(request, exchange)
        return None if canonical is None else self._household(canonical)

    def match_id(self, device_id: str) -> list[str]:
        """The same for a bidder that has parsed the request, and has checked its privacy signals, itself."""
        canonical = canonical_device(device_id)
        return [] if canonical is None else self._campaigns(canonical.encode())

    def household_id(self, device_id: str) -> str | None:
        """As `household`, for such a bidder."""
        canonical = canonical_device(device_id)
        return None if canonical is None else self._household(canonical.encode())

    def __len__(self) -> int:
        return len(self._audience.by_device)

    def close(self) -> None:
        with suppress(RuntimeError):  # It has stopped already.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _campaigns(self, canonical: bytes | bytearray) -> list[str]:
        if failure := self._audience.failure:
            raise GeosimError(f"The matcher no longer follows the audience: {failure}") from failure
        if (leases := self._audience.by_device.get(self._key(canonical))) is None:
            return []
        now = time.time()
        return [campaign for campaign, lapses in leases if lapses > now]

    def _household(self, canonical: bytes | bytearray) -> str | None:
        if self._households is None:
            raise GeosimError("This matcher holds no households: make it with households=True.")
        if failure := self._households.failure:
            raise GeosimError(f"The matcher no longer follows the households: {failure}") from failure
        return self._households.by_device.get(self._key(canonical))

    async def _follow(self) -> None:
        async with together() as tasks:
            await asyncio.wait([tasks.start(copy.follow()) for copy in self._copies])

    def _run(self) -> None:
        failure: Exception = GeosimError("It is closed.")
        try:
            with suppress(asyncio.CancelledError):
                self._loop.run_until_complete(self._task)
        except Exception as error:
            failure = error
        for copy in self._copies:
            copy.failure = failure
            if not copy.ready.done():
                copy.ready.set_exception(failure)
        self._loop.close()


def _update_leases(leases: dict[bytes, Leases], record_key: str, member: Membership | None) -> None:
    campaign, device = campaign_and_key(record_key)
    key = device.to_bytes(8)
    held = [lease for lease in leases.get(key, ()) if lease[0] != campaign]
    if member:
        held.append((campaign, member.expires / 1000))
    if held:
        leases[key] = tuple(sorted(held))
    else:
        leases.pop(key, None)


def _update_household(households: dict[bytes, str], device: str, record: HouseholdRecord | None) -> None:
    if record:
        households[bytes.fromhex(device)] = record.household
    else:
        households.pop(bytes.fromhex(device), None)

"""For a bidder: which campaigns is this raw request in? It answers from memory."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

import msgspec

from geosim.streams.outputs.audiences import Membership
from geosim.streams.runners.kafka.adapter.connection import Access, Connection
from geosim.streams.runners.kafka.adapter.reader import Reader
from geosim.streams.runners.kafka.output import entries
from geosim.streams.runners.kafka.topics import Topics
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.keys.hashing import Hasher, parse_secret
from geosim.streams.wall.reading import single
from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.layers import unwrap
from geosim.streams.wall.reading.openrtb import Request
from geosim.streams.wall.rules.ids import canonical_device

_decode = msgspec.json.Decoder(Request).decode


class Matcher:
    """Follows the audience topic in a thread of its own. It is ready, and up to date, once it is made.

    `device_secret` is what `geosim device-secret` prints. `access` takes the worker's Kafka options,
    such as `sasl_username`.
    """

    def __init__(
        self, broker: str, device_secret: str, *, prefix: str = "geosim", tcf_vendor: int | None = None, **access: Any
    ) -> None:
        self._key = Hasher(parse_secret(device_secret)).key_bytes
        self._consent_strings = consent_strings(tcf_vendor)
        self._consent_strings.compile()
        self._members: dict[bytes, tuple[tuple[str, float], ...]] = {}
        """Each device's campaigns, with the second at which each lapses. Values are replaced, never changed."""
        self._failure: BaseException | None = None
        self._loop = asyncio.new_event_loop()
        ready: Future[None] = Future()
        self._task = self._loop.create_task(self._follow(broker, prefix, access, ready))
        self._thread = threading.Thread(target=self._run, args=[ready], name="geosim-matcher", daemon=True)
        self._thread.start()
        ready.result()

    def match(self, request: bytes, exchange: str = "") -> list[str]:
        """The campaigns of an OpenRTB request's device. There are none if it is malformed or carries a refusal."""
        try:
            event = unwrap(_decode(request))
        except (ValueError, RecursionError):
            return []
        if (canonical := single.device_of(event, exchange)) is None:
            return []
        campaigns = self._campaigns(canonical)
        return campaigns if campaigns and single.is_permitted(event, self._consent_strings) else []

    def match_id(self, device_id: str) -> list[str]:
        """The same for a bidder that has parsed the request, and has checked its privacy signals, itself."""
        canonical = canonical_device(device_id)
        return [] if canonical is None else self._campaigns(canonical)

    def __len__(self) -> int:
        return len(self._members)

    def close(self) -> None:
        with suppress(RuntimeError):  # It has stopped already.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _campaigns(self, canonical: str) -> list[str]:
        if self._failure:
            raise GeosimError(f"The matcher no longer follows the audience: {self._failure}") from self._failure
        if (leases := self._members.get(self._key(canonical))) is None:
            return []
        now = time.time()
        return [campaign for campaign, lapses in leases if lapses > now]

    def _run(self, ready: Future[None]) -> None:
        try:
            self._loop.run_until_complete(self._task)
        except asyncio.CancelledError:
            self._failure = GeosimError("It is closed.")
        except Exception as failure:
            self._failure = failure
            if not ready.done():
                ready.set_exception(failure)
        finally:
            self._loop.close()

    async def _follow(self, broker: str, prefix: str, options: dict[str, Any], ready: Future[None]) -> None:
        access, topic = Access(broker, **options), Topics(prefix).audience
        async with Connection(access) as connection:
            if not (found := await connection.describe([topic])):
                raise GeosimError(f"The topic {topic} does not exist: start a worker first.")
            ends = await connection.offsets(found)
        async with Reader(access, dict.fromkeys(ends, 0), {topic: found[topic].id}) as reader:
            while True:
                if not ready.done() and all(reader.positions[partition] >= end for partition, end in ends.items()):
                    ready.set_result(None)
                for campaign, device, member in entries(await reader.read(), Membership):
                    self._update(campaign, device.to_bytes(8), member)

    def _update(self, campaign: str, key: bytes, member: Membership | None) -> None:
        leases = [lease for lease in self._members.get(key, ()) if lease[0] != campaign]
        if member:
            leases.append((campaign, member.expires / 1000))
        if leases:
            self._members[key] = tuple(sorted(leases))
        else:
            self._members.pop(key, None)

"""For a bidder: which campaigns is this raw request in? It answers from memory."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

from geosim.streams.bidder.members import Members
from geosim.streams.bidder.requests import RequestReader
from geosim.streams.runners.kafka.adapter.connection import Access
from geosim.streams.runners.kafka.topics import Topics
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.keys.hashing import Hasher, parse_secret
from geosim.streams.wall.rules.ids import canonical_device


class Matcher:
    """Follows the audience topic in a thread of its own. It is ready, and up to date, once it is made.

    `device_secret` is what `geosim device-secret` prints. `access` takes the worker's Kafka options,
    such as `sasl_username`, or a function as `sasl_token_hook`.
    """

    def __init__(
        self, broker: str, device_secret: str, *, prefix: str = "geosim", tcf_vendor: int | None = None, **access: Any
    ) -> None:
        self._key = Hasher(parse_secret(device_secret)).key_of_utf8
        self._requests = RequestReader(tcf_vendor)
        ready: Future[None] = Future()
        self._members = Members(Access(broker, **access), Topics(prefix).audience, lambda: ready.set_result(None))
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._members.follow())
        self._thread = threading.Thread(target=self._run, args=[ready], name="geosim-matcher", daemon=True)
        self._thread.start()
        ready.result()

    def match(self, request: bytes, exchange: str = "") -> list[str]:
        """The campaigns of an OpenRTB request's device. There are none if it is malformed or carries a refusal."""
        canonical = self._requests.permitted_device(request, exchange)
        return [] if canonical is None else self._campaigns(canonical)

    def match_id(self, device_id: str) -> list[str]:
        """The same for a bidder that has parsed the request, and has checked its privacy signals, itself."""
        canonical = canonical_device(device_id)
        return [] if canonical is None else self._campaigns(canonical.encode())

    def __len__(self) -> int:
        return len(self._members.leases)

    def close(self) -> None:
        with suppress(RuntimeError):  # It has stopped already.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _campaigns(self, canonical: bytes | bytearray) -> list[str]:
        if failure := self._members.failure:
            raise GeosimError(f"The matcher no longer follows the audience: {failure}") from failure
        if (leases := self._members.leases.get(self._key(canonical))) is None:
            return []
        now = time.time()
        return [campaign for campaign, lapses in leases if lapses > now]

    def _run(self, ready: Future[None]) -> None:
        try:
            self._loop.run_until_complete(self._task)
        except asyncio.CancelledError:
            self._members.failure = GeosimError("It is closed.")
        except Exception as failure:
            self._members.failure = failure
            if not ready.done():
                ready.set_exception(failure)
        finally:
            self._loop.close()

"""One client's sockets to the brokers.

aiokafka's client opens one socket at a time, so a broker that hangs holds up all the others.
"""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.conn import create_conn

from geosim.streams.runners.kafka.adapter.direct import receive_directly
from geosim.streams.runners.kafka.adapter.messages import FetchRequest

FAILURES = (errors.KafkaError, OSError)
"""What a request raises when its broker does not answer. A timeout is an OSError."""

IDLE_MS = 180_000
"""Load balancers drop idle connections without a word, some after four minutes."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Sockets:
    """A broker answers a socket's requests in turn, so fetches, which wait for records, have their own."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = {name: value for name, value in options.items() if name != "bootstrap_servers"}
        self._openings: dict[tuple[Address, bool], asyncio.Task[Any]] = {}
        """By address, and by whether the socket is for fetches."""

    async def send(self, address: Address, request: Any) -> Any:
        """The request must be safe to repeat.

        A broker closes a socket whose SASL session has expired (KIP-368) at its next request. So a request
        that a used socket drops is sent once more, on a new one with a new login.
        """
        key = address, isinstance(request, FetchRequest)
        if socket := _open_socket(self._openings.get(key)):
            with suppress(errors.KafkaConnectionError):
                return await _send(socket, request)
        opening = self._openings.get(key)
        if opening is None or (opening.done() and not _open_socket(opening)):
            opening = asyncio.create_task(create_conn(*address, **self._options, max_idle_ms=IDLE_MS))
            self._openings[key] = opening
        # A caller who gives up on a slow broker leaves the socket to the next one.
        return await _send(await asyncio.shield(opening), request)

    async def close(self) -> None:
        openings, self._openings = list(self._openings.values()), {}
        for opening in openings:
            opening.cancel()
        await asyncio.gather(*openings, return_exceptions=True)
        await asyncio.gather(*(_abort(socket) for socket in map(_open_socket, openings) if socket))


def _open_socket(opening: asyncio.Task[Any] | None) -> Any:
    if opening is None or not opening.done() or opening.cancelled() or opening.exception():
        return None
    return opening.result() if opening.result().connected() else None


async def _send(socket: Any, request: Any) -> Any:
    if isinstance(request, FetchRequest):
        receive_directly(socket)
    try:
        return await socket.send(request)
    except FAILURES:
        _abort(socket)
        raise


def _abort(socket: Any) -> Any:
    """Gives a future that ends once it is closed. A polite end to TLS would wait for a broker that may be gone."""
    if socket._writer:
        socket._writer.transport.abort()
    return socket.close()

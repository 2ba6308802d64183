"""From a request's body to a call, within the limits on its size."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import msgspec
from aiohttp import web

from geosim.streams.model.calls import Call
from geosim.streams.model.limits import MOST_IDS, SMALL_BODY_BYTES
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.web.guard import TooLongError

_MOST_COMMAS = 2 * MOST_IDS + 100
"""A short value takes twenty times its bytes once decoded, so values are counted first. An event is two of them."""


@asynccontextmanager
async def received(request: web.Request, kind: type[Call], most_bytes: int, turn: asyncio.Lock) -> AsyncIterator[Call]:
    """A body that proves large waits for its `turn` before the rest is read, and keeps it until the block ends."""
    too_long = TooLongError(f"The body of this call is over its limit of {most_bytes >> 20} MB.")
    if (request.content_length or 0) > most_bytes:
        raise too_long
    async with AsyncExitStack() as stack:
        body = bytearray()
        async for chunk in request.content.iter_any():  # A compressed body is inflated as it is read.
            if len(body) + len(chunk) > most_bytes:
                raise too_long
            if len(body) <= SMALL_BODY_BYTES < len(body) + len(chunk):
                await stack.enter_async_context(turn)
            body += chunk
        call = _decoded(body, kind)
        del body
        yield call


def _decoded(body: bytearray, kind: type[Call]) -> Call:
    if body.count(b",") > _MOST_COMMAS:
        raise TooLongError(f"The body is over the limit of {MOST_IDS:,} ids or events for one call.")
    try:
        return msgspec.json.decode(body or b"{}", type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError):
        # The decoder's own message could quote a raw id.
        fields = ", ".join(kind.__struct_fields__)
        raise GeosimError(f"The body must be a JSON object with these fields, ids as text: {fields}.") from None

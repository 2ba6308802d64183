"""The views on an embedded store."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from streams.embedded.engine import Engine
from streams.logs import log
from streams.web.routes import Site
from streams.web.server import Address, new_app, running
from streams.web.views import add_views


@asynccontextmanager
async def serving(engine: Engine, address: Address, sample: str | None = None) -> AsyncIterator[asyncio.Lock]:
    """Gives the lock that anything else must hold to use the engine meanwhile."""
    app, turn = new_app(address), asyncio.Lock()
    add_views(app, Site(engine, turn=turn, sample=sample))
    async with running(app, address):
        yield turn


async def serve(engine: Engine, address: Address) -> None:
    async with serving(engine, address):
        log.info("Serving at %s.", address.url)
        await asyncio.Event().wait()

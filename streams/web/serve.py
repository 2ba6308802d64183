"""The views on an embedded store."""

import asyncio

from streams.embedded import Engine
from streams.logs import log
from streams.web.server import Address, new_app, running
from streams.web.views import add_views


async def serve(engine: Engine, address: Address) -> None:
    app = new_app(address)
    add_views(app, engine, lambda: True)
    async with running(app, address):
        log.info("Serving at %s.", address.url)
        await asyncio.Event().wait()

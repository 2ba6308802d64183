"""Starts the views: on an embedded store, or together with a worker."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, closing
from pathlib import Path

from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runners.kafka.adapter import records
from geosim.streams.runners.kafka.cluster import ClusterOptions, connect
from geosim.streams.runners.kafka.worker import Worker
from geosim.streams.runtime.logs import log
from geosim.streams.store.disk.folder import Folder
from geosim.streams.ui.web.routes import Site
from geosim.streams.ui.web.server import Address, new_app, running
from geosim.streams.ui.web.views import add_peer_view, add_views
from geosim.streams.wall.wall import Wall


@asynccontextmanager
async def serving(engine: Engine, address: Address, sample: str | None = None) -> AsyncIterator[asyncio.Lock]:
    """Gives the lock that anything else must hold to use the engine meanwhile."""
    app, lock = new_app(address), asyncio.Lock()
    add_views(app, Site(engine, lock=lock, answering=engine.answering, sample=sample))
    async with running(app, address):
        yield lock


async def serve(engine: Engine, address: Address) -> None:
    async with serving(engine, address):
        log.info("Serving at %s.", address.url)
        await asyncio.Event().wait()


async def serve_worker(
    options: ClusterOptions,
    data: Path,
    address: Address,
    *,
    standbys: int,
    change_settings: bool,
) -> None:
    """Works until it is cancelled, and then saves what it has. Any failure ends it: a restart is always exact."""
    wall = Wall(options.secret, options.wall)
    wall.scan()
    records.prepare()
    if options.access.logs_in and not options.access.tls:
        log.warning("Without --tls, the SASL login and every record cross the network unencrypted.")
    with closing(Folder(data, create=True)) as folder:
        async with connect(options) as cluster:
            cluster_id = cluster.ids[cluster.topics.rows]
            folder.claim(cluster_id)
            await cluster.agree_as_worker(change=change_settings)
            app = new_app(address, options.topics.prefix, options.access)
            worker = Worker(cluster, app, folder, wall, address.token, standbys)
            add_views(app, Site(worker, worker.is_ready))
            add_peer_view(app, cluster_id, worker.answer_peer)
            async with aclosing(worker), running(app, address):
                await worker.work()

"""The Faust views. Raw ids come only in request bodies, never in a URL."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from faust.web import View

from geosim.streams.analysis.reports.page import ASSETS as REPORT_ASSETS
from geosim.streams.runners.kafka import peers
from geosim.streams.runners.kafka.adapter.app import App
from geosim.streams.ui.web.guard import READER, ROLE, ForbiddenError
from geosim.streams.ui.web.openapi import document
from geosim.streams.ui.web.routes import Route, Site, routes

ASSETS = Path(__file__).parent / "assets"
_MEDIA = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

Respond = Callable[[web.Request], Awaitable[web.StreamResponse]]


def add_views(app: App, site: Site) -> None:
    async def describe(_: web.Request) -> dict[str, Any]:
        return document(api)

    async def respond(route: Route, request: web.Request) -> web.Response:
        return route.response(await route.respond(request))

    api = [*routes(site), Route("GetOpenapi", "/api/openapi.json", describe, dict[str, Any], "This document.")]
    for route in api:
        _add(app, route.method, route.path, partial(respond, route))
    _add_dashboard(app)


def add_peer_view(app: App, cluster: str, answer: Callable[[str, bytes], Awaitable[bytes]]) -> None:
    async def respond(request: web.Request) -> web.Response:
        if request[ROLE] == READER:
            raise ForbiddenError
        body = await answer(request.match_info["call"], await request.read())
        return web.Response(body=body, content_type=peers.CONTENT_TYPE)

    _add(
        app,
        "post",
        peers.PATH.format(cluster=cluster, call="{call:read|summaries|own_households|report|vitals}"),
        respond,
    )


def _add_dashboard(app: App) -> None:
    """A request only picks among the files that are listed here."""
    files = {path.name: path for path in (*REPORT_ASSETS.iterdir(), *ASSETS.iterdir()) if path.suffix in _MEDIA}

    async def respond(request: web.Request) -> web.FileResponse:
        if (path := files.get(request.match_info.get("file", "index.html"))) is None:
            raise web.HTTPNotFound
        headers = {"Content-Type": f"{_MEDIA[path.suffix]}; charset=utf-8", "Cache-Control": "no-cache"}
        return web.FileResponse(path, headers=headers)

    _add(app, "get", "/", respond)
    _add(app, "get", "/assets/{file}", respond)


def _add(app: App, method: str, path: str, respond: Respond) -> None:
    async def handle(_: View, request: web.Request, **__: str) -> Any:
        return await respond(request)

    async def refuse(_: View, request: web.Request, **__: str) -> Any:
        raise web.HTTPMethodNotAllowed(request.method, [method])

    # Faust routes HEAD to every view.
    handlers = {method: handle} | ({} if method == "get" else {"head": refuse})
    app.page(path, name=path)(type("Page", (View,), handlers))

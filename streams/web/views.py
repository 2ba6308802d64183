"""The Faust views. Raw ids come only in request bodies, never in a URL."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from aiohttp import web
from faust.web import View

from streams import calls, service
from streams.errors import GeosimError, UnavailableError
from streams.kafka import peers
from streams.kafka.adapter.app import App
from streams.node import Node
from streams.web.server import json_response

Respond = Callable[[web.Request], Awaitable[web.Response]]


def add_views(app: App, node: Node, is_ready: Callable[[], bool]) -> None:
    async def health(_: web.Request) -> web.Response:
        return json_response({"ok": True})

    async def readiness(request: web.Request) -> web.Response:
        if not is_ready():
            raise UnavailableError("Partitions are being assigned or recovered.")
        return await health(request)

    async def neighbours(request: web.Request) -> web.Response:
        given = {name: request.query[name] for name in ("metric", "timing", "top") if request.query.get(name)}
        try:
            call = msgspec.convert({"keys": [request.match_info["key"]], **given}, calls.GetNeighbours, strict=False)
        except msgspec.ValidationError:
            raise GeosimError("Top must be a number of neighbours, or 0 for all.") from None
        return json_response((await service.neighbour_lists(node, call))[0])

    def answering(kind: type[calls.Call]) -> Respond:
        async def respond(request: web.Request) -> web.Response:
            try:
                call = msgspec.json.decode(await request.read() or b"{}", type=kind)
            except (msgspec.DecodeError, ValueError, RecursionError):
                # The decoder's own message could quote a raw id.
                fields = ", ".join(kind.__struct_fields__)
                raise GeosimError(f"The body must be a JSON object with these fields, ids as text: {fields}.") from None
            return json_response(await service.answer(node, call))

        return respond

    _add(app, "get", "/healthz", health)
    _add(app, "get", "/readyz", readiness)
    _add(app, "get", "/api/devices/{key}/neighbours", neighbours)
    for kind in calls.CALLS:
        _add(app, "post" if kind.__struct_fields__ else "get", kind.path, answering(kind))


def add_peer_view(app: App, cluster: str, answer: Callable[[str, bytes], Awaitable[bytes]]) -> None:
    async def respond(request: web.Request) -> web.Response:
        body = await answer(request.match_info["call"], await request.read())
        return web.Response(body=body, content_type=peers.CONTENT_TYPE)

    _add(app, "post", peers.PATH.format(cluster=cluster, call="{call:read|survey|report}"), respond)


def _add(app: App, method: str, path: str, respond: Respond) -> None:
    async def handle(_: View, request: web.Request, **__: str) -> Any:
        return await respond(request)

    app.page(path, name=path)(type("Page", (View,), {method: handle}))

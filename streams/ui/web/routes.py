"""The API as one list of routes, from which both the views and the OpenAPI document are made."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import msgspec
from aiohttp import web

from geosim.streams.model import answers, calls
from geosim.streams.model.limits import BODY_BYTES, SMALL_BODY_BYTES
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.service import dispatch, prometheus
from geosim.streams.service.node import Node
from geosim.streams.ui.web.bodies import received
from geosim.streams.ui.web.guard import READER, ROLE, ForbiddenError, json_response

JSON = calls.Call.media
QUERY = ("metric", "timing", "top")


@dataclass(frozen=True)
class Site:
    """What the views answer from."""

    node: Node
    is_ready: Callable[[], bool] = lambda: True
    lock: AbstractAsyncContextManager[Any] = field(default_factory=nullcontext)
    """Held for each call. An embedded engine takes them one at a time."""
    answering: Callable[[calls.Call], AbstractContextManager[Any]] = nullcontext
    """Wraps each call. An embedded engine first takes in what other commands have stored."""
    sample: str | None = None
    """The demo's customer list."""
    large_calls: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held by a call with a large body, so that several do not take their memory at once."""


@dataclass(frozen=True)
class Route:
    name: str
    path: str
    respond: Callable[[web.Request], Awaitable[Any]]
    answer: Any
    description: str = ""
    media: str = JSON
    body: type[calls.Call] | None = None
    admin: bool = False

    @property
    def method(self) -> str:
        return "post" if self.body else "get"

    def response(self, value: Any) -> web.Response:
        return json_response(value) if self.media == JSON else web.Response(text=value, content_type=self.media)


class Health(msgspec.Struct):
    ok: bool


class Session(msgspec.Struct):
    role: str
    """`admin` or `read-only` by the token, or `local` where none is set."""
    demo: bool


def routes(site: Site) -> list[Route]:
    async def health(_: web.Request) -> Health:
        return Health(True)

    async def readiness(_: web.Request) -> Health:
        if not site.is_ready():
            raise UnavailableError("Partitions are being assigned or recovered, or some cannot be reached.")
        return Health(True)

    async def metrics(_: web.Request) -> str:
        async with site.lock:
            with site.answering(calls.GetOverview()):
                [own] = await site.node.vitals(everyone=False)
        return prometheus.text(site.node, own, ready=site.is_ready())

    async def session(request: web.Request) -> Session:
        return Session(request[ROLE], site.sample is not None)

    async def neighbours(request: web.Request) -> Any:
        given = {name: request.query[name] for name in QUERY if request.query.get(name)}
        try:
            call = msgspec.convert({"keys": [request.match_info["key"]], **given}, calls.GetNeighbours, strict=False)
        except msgspec.ValidationError:
            raise GeosimError("Top must be a number of neighbours, or 0 for all.") from None
        return (await _ask(site, call, request[ROLE]))[0]

    async def sample(_: web.Request) -> str | None:
        return site.sample

    found = [
        Route("GetHealth", "/healthz", health, Health, "The process runs."),
        Route("GetReadiness", "/readyz", readiness, Health, "It has caught up, and can reach every shard."),
        Route("GetMetrics", "/metrics", metrics, str, "This process's figures for Prometheus.", "text/plain"),
        Route("GetSession", "/api/session", session, Session, "What the caller's token allows."),
        Route("GetDeviceNeighbours", "/api/devices/{key}/neighbours", neighbours, answers.Neighbours, admin=True),
        *(_route(site, kind) for kind in calls.CALLS),
    ]
    if site.sample:
        found.append(Route("GetSample", "/api/demo/customers.csv", sample, str, "Generated customers.", "text/csv"))
    return found


def _route(site: Site, kind: type[calls.Call]) -> Route:
    async def respond(request: web.Request) -> Any:
        if (role := request[ROLE]) == READER and not kind.aggregate:
            site.node.audit.record_refusal(site.node, kind, role)
            raise ForbiddenError
        most_bytes = BODY_BYTES if kind.takes_lists() and role != READER else SMALL_BODY_BYTES
        async with received(request, kind, most_bytes, site.large_calls) as call:
            return await _ask(site, call, role)

    description = re.sub(r"\s+", " ", inspect.cleandoc(kind.__doc__ or ""))
    body = kind if kind.__struct_fields__ else None
    return Route(kind.__name__, kind.path, respond, kind.answer, description, kind.media, body, not kind.aggregate)


async def _ask(site: Site, call: calls.Call, role: str) -> Any:
    if role == READER and not call.is_open:
        site.node.audit.record_refusal(site.node, call, role)
        raise ForbiddenError
    async with site.lock:
        with site.answering(call):
            return await dispatch.answer(site.node, call, role)

"""Where the views listen, and who may call them."""

import hmac
import ipaddress
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from streams.errors import GeosimError, UnavailableError
from streams.kafka.adapter.app import App
from streams.kafka.adapter.connection import Access
from streams.remote import Problem

MOST_BODY_BYTES = 256 << 20
PROBES = ("/healthz", "/readyz")


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 6066
    token: str | None = field(default=None, repr=False)
    advertised: str | None = None

    def __post_init__(self) -> None:
        if not self.token and not _is_loopback(self.host):
            raise GeosimError(f"Listening on {self.host} needs a token: set GEOSIM_TOKEN.")

    @property
    def url(self) -> str:
        """Where other workers reach this one."""
        if self.advertised:
            return self.advertised if "://" in self.advertised else f"http://{self.advertised}"
        host = socket.getfqdn() if self.host in ("0.0.0.0", "::") else self.host
        return str(URL.build(scheme="http", host=host, port=self.port))


def new_app(address: Address, group: str = "geosim", access: Access | None = None) -> App:
    web_options = {"middlewares": [_guard(address.token), _explain], "client_max_size": MOST_BODY_BYTES}
    return App(group, access, host=address.host, port=address.port, url=address.url, **web_options)


@asynccontextmanager
async def running(app: App, address: Address) -> AsyncIterator[None]:
    try:
        try:
            await app.start()
        except OSError as error:
            raise GeosimError(f"Cannot listen on {address.host}:{address.port}: {error.strerror}.") from None
        yield
    finally:
        await app.stop()


def json_response(value: object, status: int = 200) -> web.Response:
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    return web.Response(
        body=msgspec.json.encode(value), status=status, content_type="application/json", headers=headers
    )


def _guard(token: str | None) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in PROBES:
            return await handler(request)
        if token:
            given = request.headers.get("Authorization", "").encode(errors="replace")
            if not hmac.compare_digest(given, f"Bearer {token}".encode()):
                return json_response(Problem("This needs the right token: set GEOSIM_TOKEN."), 401)
        # With no token, a page from another site must not be able to call through a local browser.
        elif not _is_loopback(request.url.host or "") or request.headers.get("Origin") not in (
            None,
            str(request.url.origin()),
        ):
            return json_response(Problem("Without a token, only calls from this machine are answered."), 403)
        return await handler(request)

    return guard


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except GeosimError as error:
        return json_response(Problem(str(error)), 503 if isinstance(error, UnavailableError) else 400)
    except web.HTTPError as error:
        return json_response(Problem(f"{error.reason}."), error.status)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""Who may call the views, and the headers and errors that every answer shares."""

import hmac
import ipaddress

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from geosim.streams.runtime.errors import ConflictError, GeosimError, UnavailableError
from geosim.streams.runtime.logs import describe, log
from geosim.streams.service.remote import Problem

ROLE = web.RequestKey("role", str)
ADMIN, READER, LOCAL = "admin", "read-only", "local"
PROBES = ("/healthz", "/readyz")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Server": "geosim",
}


class ForbiddenError(GeosimError):
    def __init__(self) -> None:
        super().__init__("This needs the admin token: the read-only one sees totals, and no devices.")


class TooLongError(GeosimError):
    """A request's body is past its limit."""


_STATUS = {UnavailableError: 503, ForbiddenError: 403, ConflictError: 409, TooLongError: 413}


def guard(token: str | None, read_token: str | None) -> Middleware:
    roles = {f"Bearer {one}".encode(): role for one, role in ((token, ADMIN), (read_token, READER)) if one}

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        # The dashboard's own files hold no data, and a browser cannot send a token for them.
        is_page = request.path == "/" or request.path.startswith("/assets/")
        if request.path in PROBES or (token and is_page):
            return await handler(request)
        if token:
            given = request.headers.get("Authorization", "").encode(errors="replace")
            if not (matched := [role for header, role in roles.items() if hmac.compare_digest(given, header)]):
                return _problem("This needs the right token: set GEOSIM_TOKEN.", 401, {"WWW-Authenticate": "Bearer"})
            request[ROLE] = matched[0]
        elif _is_from_here(request, linked_to=is_page):
            request[ROLE] = LOCAL
        else:
            return _problem("Without a token, only calls from this machine are answered.", 403)
        return await handler(request)

    return guarded


@web.middleware
async def explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The outermost layer: every failure becomes one sentence, and every answer gets the headers."""
    try:
        response = await handler(request)
    except GeosimError as error:
        response = _problem(str(error), _STATUS.get(type(error), 400))
    except web.HTTPError as error:
        allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        response = _problem(f"{error.reason}.", error.status, allowed)
    except (ConnectionError, web.RequestPayloadError):
        response = _problem("The request's body is cut short or cannot be decoded.", 400)
    except Exception as error:
        log.error("This is a fault in geosim; please report it with these lines.\n%s", describe(error))
        response = _problem("This is a fault in geosim; its log has the lines to report.", 500)
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def json_response(value: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json", headers=headers)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _problem(sentence: str, status: int, headers: dict[str, str] | None = None) -> web.Response:
    return json_response(Problem(sentence), status, headers)


def _is_from_here(request: web.Request, *, linked_to: bool) -> bool:
    """With no token, a page from another site must not be able to call through a local browser."""
    try:
        url = request.url
    except ValueError:
        return False
    return (
        is_loopback(url.host or "")
        and request.headers.get("Origin") in (None, str(url.origin()))
        # An image or a script names no origin.
        and (linked_to or request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"))
    )

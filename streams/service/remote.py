"""Running workers, or `geosim serve`, over HTTP."""

import http.client
import urllib.error
import urllib.request
from typing import Any

import msgspec

from geosim.streams.model import calls
from geosim.streams.runtime.errors import ConflictError, GeosimError, UnavailableError
from geosim.streams.service.client import Client

TIMEOUT = 300


class Problem(msgspec.Struct):
    """The body of every answer that is not a success."""

    error: str


class Remote(Client):
    def __init__(self, url: str, token: str | None = None) -> None:
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def _ask(self, call: calls.Call) -> Any:
        body = msgspec.json.encode(call) if call.__struct_fields__ else None
        try:
            request = urllib.request.Request(self._url + call.path, body, self._headers)
            try:
                with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
                    return msgspec.json.decode(response.read(), type=call.answer)
            except urllib.error.HTTPError as refusal:
                with refusal:
                    problem = msgspec.json.decode(refusal.read(), type=Problem)
                raise {409: ConflictError, 503: UnavailableError}.get(refusal.code, GeosimError)(
                    problem.error
                ) from None
        except (OSError, http.client.HTTPException) as error:
            raise UnavailableError(f"Nothing answers at {self._url}: {getattr(error, 'reason', error)}.") from None
        except (ValueError, msgspec.DecodeError):
            raise GeosimError(f"{self._url} is not the address of a geosim worker.") from None

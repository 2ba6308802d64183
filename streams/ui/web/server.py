"""Where the views listen."""

import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from yarl import URL

from geosim.streams.runners.kafka.adapter.app import App
from geosim.streams.runners.kafka.adapter.connection import Access
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.web.guard import explain, guard, is_loopback

MOST_BODY_BYTES = 256 << 20


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 6066
    token: str | None = field(default=None, repr=False)
    advertised: str | None = None
    read_token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise GeosimError(f"Listening on {self.host} needs a token: set GEOSIM_TOKEN.")
        if self.read_token and self.token in (None, "", self.read_token):
            raise GeosimError("A read-only token needs another one for the admin: set GEOSIM_TOKEN.")
        if not all(re.fullmatch(r"[!-~]*", token or "") for token in (self.token, self.read_token)):
            raise GeosimError("A token must be ASCII with no spaces, such as `openssl rand -hex 32` prints.")

    @property
    def url(self) -> str:
        """Where other workers reach this one."""
        if self.advertised:
            return self.advertised if "://" in self.advertised else f"http://{self.advertised}"
        host = socket.getfqdn() if self.host in ("0.0.0.0", "::") else self.host
        return str(URL.build(scheme="http", host=host, port=self.port))


def new_app(address: Address, group: str = "geosim", access: Access | None = None) -> App:
    options = {"middlewares": [explain, guard(address.token, address.read_token)], "client_max_size": MOST_BODY_BYTES}
    return App(group, access, host=address.host, port=address.port, url=address.url, **options)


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

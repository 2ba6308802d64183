"""The ways into geosim from Python."""

from pathlib import Path

from geosim.streams.model.keys import key_text
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runners.embedded.store import Store
from geosim.streams.runtime.environment import secret_in
from geosim.streams.service.checks import checked_ids
from geosim.streams.service.client import Client, Id
from geosim.streams.service.remote import Remote
from geosim.streams.wall.keys.hashing import Secret


def open(path: str | Path, *, secret: str | None = None, window: str | None = None) -> Store:
    """Opens or makes an embedded store. With no secret here or in GEOSIM_SECRET, it makes its own."""
    return Store(Engine(Path(path), secret=secret or secret_in("GEOSIM_SECRET"), window=window))


def connect(url: str, *, token: str | None = None) -> Client:
    """Speaks to a cluster through any of its workers."""
    return Remote(url, token or secret_in("GEOSIM_TOKEN"))


def key(device: Id, secret: str | None = None) -> str:
    """A device's key under a secret, by default GEOSIM_SECRET."""
    hasher = Secret(secret or secret_in("GEOSIM_SECRET") or "").devices
    return key_text(hasher.keys(checked_ids([str(device)]))[0])

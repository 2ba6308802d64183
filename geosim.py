"""Finds the same and similar mobile users from where their devices are seen. See docs/python.md."""

from pathlib import Path

from streams.api.checks import checked_ids
from streams.api.client import Client, Id
from streams.api.remote import Remote
from streams.campaigns.matcher import Matcher
from streams.embedded.engine import Engine
from streams.embedded.store import Store
from streams.environment import secret_in
from streams.errors import GeosimError, UnavailableError
from streams.wall.keys import Secret, key_text
from streams.wall.settings import WallSettings

__all__ = ["Client", "GeosimError", "Matcher", "Store", "UnavailableError", "WallSettings", "connect", "key", "open"]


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

"""Finds the same and similar mobile users from where their devices are seen. See docs/python.md.

Each name is imported on first use, so that a command or a bidder loads only what it runs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geosim.api import connect, key, open
    from geosim.streams.analysis.traffic import BID_STREAM, Homes, Mix, Traffic
    from geosim.streams.bidder.matcher import Matcher
    from geosim.streams.model.wall_settings import WallSettings
    from geosim.streams.runners.embedded.store import Store
    from geosim.streams.runtime.errors import ConflictError, GeosimError, UnavailableError
    from geosim.streams.service.arrow import to_arrow, to_sparse
    from geosim.streams.service.client import Client

__all__ = [
    "BID_STREAM",
    "Client",
    "ConflictError",
    "GeosimError",
    "Homes",
    "Matcher",
    "Mix",
    "Store",
    "Traffic",
    "UnavailableError",
    "WallSettings",
    "connect",
    "key",
    "open",
    "to_arrow",
    "to_sparse",
]

_MODULES = {
    "BID_STREAM": "streams.analysis.traffic",
    "Client": "streams.service.client",
    "ConflictError": "streams.runtime.errors",
    "GeosimError": "streams.runtime.errors",
    "Homes": "streams.analysis.traffic",
    "Matcher": "streams.bidder.matcher",
    "Mix": "streams.analysis.traffic",
    "Store": "streams.runners.embedded.store",
    "Traffic": "streams.analysis.traffic",
    "UnavailableError": "streams.runtime.errors",
    "WallSettings": "streams.model.wall_settings",
    "connect": "api",
    "key": "api",
    "open": "api",
    "to_arrow": "streams.service.arrow",
    "to_sparse": "streams.service.arrow",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'geosim' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"geosim.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__

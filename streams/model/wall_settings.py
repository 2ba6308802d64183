"""Everything besides the secret that a verdict or a key depends on."""

from typing import Literal

import msgspec

CELL_RESOLUTION = 9
"""About a tenth of a square kilometre."""


class WallSettings(msgspec.Struct, frozen=True, kw_only=True):
    location: Literal["ip", "cell"] = "ip"
    cell_resolution: int = CELL_RESOLUTION
    location_bits: int = 64
    """A location key keeps this many of its top bits."""
    tcf_vendor: int | None = None
    excluded_ranges: tuple[str, ...] = ()
    sensitive_places: tuple[str, ...] = ()
    exchanges: tuple[str, ...] = ()
    """The allowlist; empty allows all."""
    since: int | None = None
    """Epoch milliseconds, included."""
    until: int | None = None
    """Epoch milliseconds, left out."""
    timezone: str = "UTC"
    decoder: str | None = None
    envelope: str | None = None
    """The key under which each event stands, as an object or as JSON text."""
    cities: bool = False
    """Whether each accepted event's city is kept with its device."""

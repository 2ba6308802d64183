"""Where events say that their devices were."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geosim.streams.wall.columns.values import Numbers, is_null, number

FROM_DEVICE, FROM_ADDRESS, FROM_USER = 1, 2, 3
"""OpenRTB's location types. The last is what the user typed in, as when registering."""


@dataclass(slots=True)
class Positions:
    lat: Numbers
    lon: Numbers
    source: NDArray[np.uint8]
    """What `position_source` gives."""
    accuracy: Numbers
    """In metres."""
    age: Numbers
    """Seconds since the fix."""


def position_source(geo_type: object, ip_service: object) -> int:
    """Where coordinates came from, by `geo.type` or, failing that, by whether a service for addresses is named."""
    if (code := number(geo_type)) in (FROM_DEVICE, FROM_ADDRESS, FROM_USER):
        return int(code)
    word = str(geo_type).strip().lower()
    if word.startswith("user"):
        return FROM_USER
    if word.startswith(("gps", "device")):
        return FROM_DEVICE
    names_service = not is_null(ip_service) and number(ip_service) != 0
    return FROM_ADDRESS if names_service or word.startswith(("ip", "geoip")) else FROM_DEVICE

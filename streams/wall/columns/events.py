"""Events of any form as columns: what the readers give and the rules take."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints, Mask
from geosim.scoring.kinds import DeviceKinds
from geosim.streams.wall.columns.positions import Positions
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import Numbers, Scalar, is_null, number

FINE, CELLULAR, IMPOSSIBLE = range(3)
Area = tuple[str, str, str]
"""The names of a city, its state and its country."""


@dataclass(slots=True, kw_only=True)
class Events:
    """A column that is None is absent from every row."""

    flat: bool
    malformed: Mask
    permission: NDArray[np.uint8]
    """What the privacy signals allow."""
    device: Texts
    """Canonical ids."""
    time: Numbers
    device_kind: DeviceKinds | None = None
    ip: Texts | None = None
    ipv6: Texts | None = None
    place: Texts | None = None
    positions: Positions | None = None
    connection: NDArray[np.uint8] | None = None
    """What `connection` gives."""
    truncated: Mask | None = None
    test: Mask | None = None
    count: Numbers | None = None
    exchange: Coded | None = None
    publisher: Texts | None = None
    areas: Callable[[Ints], list[Area]] | None = None
    """Gives the names of the city, state and country in some rows."""


def connection(kind: Scalar) -> int:
    """Sorts OpenRTB's connection types, which first-party events also spell out."""
    if is_null(kind):
        return FINE
    if (code := number(kind)) > -np.inf:
        return CELLULAR if 3 <= code <= 7 else FINE
    word = str(kind).strip().lower()
    if word.startswith(("cell", "mobile", "carrier", "2g", "3g", "4g", "5g", "lte")):
        return CELLULAR
    return FINE if word in ("wifi", "wi-fi", "ethernet", "unknown", "connection_unknown") else IMPOSSIBLE


def exchange_name(given: object) -> str:
    return "" if is_null(given) else str(given).strip().lower()

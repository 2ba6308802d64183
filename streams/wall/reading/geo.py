"""The `geo` objects of bid requests as columns. A field of the wrong shape there spoils only itself."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.events import Area
from geosim.streams.wall.columns.values import UNREADABLE, Memo, Numbers, attempt, number
from geosim.streams.wall.reading.openrtb import Point, Request

_FROM_IP = 2
_NOWHERE = Point()


class Geos:
    def __init__(self, requests: Sequence[Request]) -> None:
        given = [request.device and request.device.geo for request in requests]
        self._points = points = [geo if isinstance(geo, Point) else _NOWHERE for geo in given]
        self.position = _numbers([point.lat for point in points]), _numbers([point.lon for point in points])

    def own_position(self) -> tuple[Numbers, Numbers]:
        """The position, where it was not derived from the address."""
        source = _numbers([point.type for point in self._points])
        derived = (source == _FROM_IP) | (~(source > 0) & (_numbers([point.ipservice for point in self._points]) > 0))
        return np.where(derived, np.nan, self.position[0]), np.where(derived, np.nan, self.position[1])

    def areas(self, rows: Ints) -> list[Area]:
        text = Memo(_text)
        points = map(self._points.__getitem__, rows.tolist())
        return [(text[bytes(point.city)], text[bytes(point.region)], str(point.country or "")) for point in points]


def _numbers(raws: list[msgspec.Raw]) -> Numbers:
    found, failed = attempt(map(float, [raw or math.nan for raw in raws]), (ValueError,), math.nan)
    for at in failed:
        try:
            found[at] = number(msgspec.json.decode(raws[at]))
        except ValueError:
            found[at] = UNREADABLE
    column = np.array(found, np.float64)
    column[np.isinf(column)] = UNREADABLE
    return column


def _text(raw: bytes) -> str:
    try:
        return msgspec.json.decode(raw, type=str)
    except ValueError:
        return ""

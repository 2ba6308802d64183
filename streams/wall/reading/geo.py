"""The `geo` objects of bid requests as columns. A field of the wrong shape there spoils only itself."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.events import Area
from geosim.streams.wall.columns.positions import Positions, position_source
from geosim.streams.wall.columns.values import UNREADABLE, Memo, Numbers, attempt, number, per_value
from geosim.streams.wall.reading.openrtb import Point, Request

_NOWHERE = Point()


class Geos:
    def __init__(self, requests: Sequence[Request]) -> None:
        given = [request.device and request.device.geo for request in requests]
        self._points = points = [geo if isinstance(geo, Point) else _NOWHERE for geo in given]
        sources = [(bytes(point.type), bytes(point.ipservice or point.ipserv)) for point in points]
        self.positions = Positions(
            lat=_numbers([point.lat for point in points]),
            lon=_numbers([point.lon for point in points]),
            source=per_value(lambda raws: position_source(*map(_value, raws)), sources, np.uint8),
            accuracy=_numbers([point.accuracy or point.accur for point in points]),
            age=_numbers([point.lastfix for point in points]),
        )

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


def _value(raw: bytes) -> object:
    try:
        return msgspec.json.decode(raw)
    except ValueError:
        return None


def _text(raw: bytes) -> str:
    return text if isinstance(text := _value(raw), str) else ""

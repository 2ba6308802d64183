"""The `geo` objects of bid requests as columns. A field of the wrong shape there spoils only itself."""

import math
from collections.abc import Mapping, Sequence
from operator import attrgetter

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.events import Area
from geosim.streams.wall.columns.positions import Positions, position_source
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import UNREADABLE, Numbers, attempt, number, per_value
from geosim.streams.wall.reading.openrtb import Point, Request

RAW_FIELDS = tuple(field.name for field in msgspec.structs.fields(Point) if field.type is msgspec.Raw)
_NOWHERE = Point()


class Geos:
    def __init__(self, raw: Mapping[str, Texts], country: Coded) -> None:
        """`raw` has the JSON text of each of the RAW_FIELDS."""
        self._raw, self._country = raw, country
        sources = zip(raw["type"].encoded(), raw["ipservice"].otherwise(raw["ipserv"]).encoded(), strict=True)
        self.positions = Positions(
            lat=_numbers(raw["lat"]),
            lon=_numbers(raw["lon"]),
            source=per_value(lambda texts: position_source(*map(_value, texts)), list(sources), np.uint8),
            accuracy=_numbers(raw["accuracy"].otherwise(raw["accur"])),
            age=_numbers(raw["lastfix"]),
        )

    @staticmethod
    def of(requests: Sequence[Request]) -> "Geos":
        given = [request.device and request.device.geo for request in requests]
        points = [geo if isinstance(geo, Point) else _NOWHERE for geo in given]
        raw = {name: Texts.of_bytes(list(map(attrgetter(name), points))) for name in RAW_FIELDS}
        return Geos(raw, Coded.of([point.country for point in points]))

    def areas(self, rows: Ints) -> list[Area]:
        city, region = (Coded.of(self._raw[name][rows].encoded()).each(_text, object) for name in ("city", "region"))
        country = self._country[rows].trimmed().each(lambda name: str(name or ""), object)
        return list(zip(city, region, country, strict=True))


def _numbers(raw: Texts) -> Numbers:
    texts = raw[raw.given].encoded()
    found, failed = attempt(map(float, texts), (ValueError,), math.nan)
    for at in failed:
        try:
            found[at] = number(msgspec.json.decode(texts[at]))
        except ValueError:
            found[at] = UNREADABLE
    column = np.full(len(raw), math.nan)
    column[raw.given] = found
    column[np.isinf(column)] = UNREADABLE
    return column


def _value(raw: bytes) -> object:
    try:
        return msgspec.json.decode(raw)
    except ValueError:
        return None


def _text(raw: bytes) -> str:
    return text if isinstance(text := _value(raw), str) else ""

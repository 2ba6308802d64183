"""Coordinates as H3 cells, and the operator's sensitive places."""

import math
import re
from collections.abc import Iterable
from itertools import repeat

import numpy as np

from geosim.scoring.arrays import Mask
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import Numbers, per_value

_EARTH_METRES = 6_371_009
_TILES_A_DEGREE = 20
_WIDEST_METRES = 50_000
_CIRCLE = re.compile(r"([-+]?\d+\.\d*)[\s,;]+([-+]?[\d.]+)(?:[\s,;]+([\d.]+))?(?:[\s,;].*)?")

Circle = tuple[float, float, float]


def on_earth(lat: Numbers, lon: Numbers) -> Mask:
    in_range: Mask = (np.abs(lat) <= 90) & (np.abs(lon) <= 180)
    in_range &= (lat != 0) | (lon != 0)
    return in_range


def cells(lat: Numbers, lon: Numbers, resolution: int) -> list[str]:
    import h3

    return list(map(h3.latlng_to_cell, lat.tolist(), lon.tolist(), repeat(resolution)))


def circle(text: str) -> Circle | None:
    """Reads `lat,lon,metres`. None for other text, and ValueError for coordinates that make no circle."""
    if not (match := _CIRCLE.fullmatch(text) or re.fullmatch(r"(-?\d+), *(-?[\d.]+), *([\d.]+)", text)):
        return None
    lat, lon, metres = (float(part or 0) for part in match.groups())
    if abs(lat) > 90 or abs(lon) > 180 or not 0 < metres <= _WIDEST_METRES:
        raise ValueError("not a circle")
    return lat, lon, metres


class SensitivePlaces:
    """Place ids, H3 cells of any resolution, and circles."""

    def __init__(self, entries: Iterable[str]) -> None:
        import h3

        self._names: set[str] = set()
        self._cells: dict[int, set[str]] = {}
        self._tiles: dict[tuple[int, int], list[Circle]] = {}
        for entry in entries:
            if found := circle(entry):
                self._add(found)
                continue
            self._names.add(entry.casefold())
            if re.fullmatch(r"8[0-9a-fA-F]{14}", entry) and h3.is_valid_cell(entry):
                self._cells.setdefault(h3.get_resolution(entry), set()).add(entry.lower())

    @property
    def has_areas(self) -> bool:
        return bool(self._cells or self._tiles)

    def named(self, locations: Texts) -> Mask:
        return per_value(lambda name: name.casefold() in self._names, locations.tolist(), bool)

    def cover(self, lat: Numbers, lon: Numbers) -> Mask:
        """Which of these points, all on earth, lie in a cell or a circle."""
        inside = np.zeros(len(lat), bool)
        for resolution, listed in self._cells.items():
            inside |= np.fromiter(map(listed.__contains__, cells(lat, lon, resolution)), bool, len(lat))
        if self._tiles:
            inside |= np.fromiter(map(self._in_circle, lat.tolist(), lon.tolist()), bool, len(lat))
        return inside

    def _add(self, area: Circle) -> None:
        lat, lon, metres = area
        tall = math.degrees(metres / _EARTH_METRES)
        wide = min(180, tall / math.cos(math.radians(min(90, abs(lat) + tall))))
        for row in range(_tile(lat - tall), _tile(lat + tall) + 1):
            for column in range(_tile(lon - wide), _tile(lon + wide) + 1):
                self._tiles.setdefault((row, column % _tile(360)), []).append(area)

    def _in_circle(self, lat: float, lon: float) -> bool:
        near = self._tiles.get((_tile(lat), _tile(lon) % _tile(360)), ())
        return any(_metres(lat, lon, area[0], area[1]) <= area[2] for area in near)


def _tile(degrees: float) -> int:
    return math.floor(degrees * _TILES_A_DEGREE)


def _metres(*degrees: float) -> float:
    lat, lon, lat2, lon2 = map(math.radians, degrees)
    half = math.sin((lat2 - lat) / 2) ** 2 + math.cos(lat) * math.cos(lat2) * math.sin((lon2 - lon) / 2) ** 2
    return 2 * _EARTH_METRES * math.asin(min(1, math.sqrt(half)))

"""The cities that an analysis knows: the gazetteer's, and the user's own places."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from geosim.scoring.places.preference import miles
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.gazetteer.names import names
from geosim.streams.wall.gazetteer.towns import REACH_MILES, Town, gazetteer
from geosim.streams.wall.reading.fields import plain

_FIRST_OWN = 4_000_000_000
"""Above every GeoNames id, and within 32 bits."""


class OwnPlace(NamedTuple):
    line: int
    code: str
    name: str
    state: str
    lat: float
    lon: float


class Atlas:
    def __init__(self) -> None:
        self._gazetteer = gazetteer()
        self._apart: dict[int, Town] = {}
        self._own: dict[str, list[int]] = {}
        self.notes: list[str] = []

    def add(self, file: str, places: Sequence[OwnPlace], fold: bool) -> None:
        """Each place becomes the city that it serves, unless there is none or it is not to be folded."""
        lat, lon = np.array([(place.lat, place.lon) for place in places]).T
        defined: dict[str, int] = {}
        for place, served in zip(places, self._gazetteer.served_by(lat, lon).tolist(), strict=True):
            city = self._namesake(place) or served
            label = ", ".join(filter(None, (place.code, "" if place.name else place.state)))
            if not (fold and city):
                own = _FIRST_OWN + len(self._apart)
                near = self._gazetteer.by_id.get(city, Town(0, "", 0, 0, "", "", 0))
                self._apart[own] = msgspec.structs.replace(near, name=label, latitude=place.lat, longitude=place.lon)
                city = own
            if self.town(defined.setdefault(plain(label), city)) != self.town(city):
                raise GeosimError(f"Line {place.line} of {file} names an earlier place again, at another location.")
            for name in {place.code, place.code + place.state, place.name} - {""}:
                self._own.setdefault(plain(name), []).append(defined[plain(label)])
        if fold:
            matched = len(places) - len(self._apart)
            self.notes.append(f"{matched:,} of the {len(places):,} places in {file} matched a city.")

    def cities(self, name: str, state: str = "", country: str = "") -> list[int]:
        """What a name could mean, the likeliest first."""
        if own := self._own.get(plain(name + state)) or self._own.get(plain(name)):
            return sorted(set(own), key=lambda city: (-self.town(city).population, city))
        return names().cities(name, state, country)

    def town(self, city: int) -> Town:
        return self._apart.get(city) or self._gazetteer.by_id[city]

    def has(self, city: int) -> bool:
        """A store may hold a city that a later gazetteer has dropped."""
        return city in self._gazetteer.by_id or city in self._apart

    def label(self, city: int) -> str:
        return self._apart[city].name if city in self._apart else self._gazetteer.label(city)

    def _namesake(self, place: OwnPlace) -> int:
        """A place that is called after a city close to it is that city, even beside a larger one."""
        for city in names().cities(place.code):
            town = self._gazetteer.by_id[city]
            if miles(*np.array([[place.lat], [place.lon], [town.latitude], [town.longitude]]))[0] < REACH_MILES:
                return city
        return 0

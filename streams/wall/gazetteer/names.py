"""Cities and regions by the names that people give them."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import msgspec

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.gazetteer.towns import Town, dataset, gazetteer

_SHORT = {"st": "saint", "ste": "sainte", "ft": "fort", "mt": "mount", "nyc": "newyorkcity", "the": ""}
_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_CANADA = "ab alberta bc britishcolumbia mb manitoba nb newbrunswick ns novascotia on ontario qc quebec sk saskatchewan"
_COUNTRIES = dict.fromkeys(_CANADA.split(), "CA") | dict.fromkeys(("uk", "england", "scotland", "wales"), "GB")
_COUNTRIES |= {"unitedstatesofamerica": "US"}
_CONTINENTAL = {"continentalus", "continentalusa", "uscontinental", "contiguousus", "conus", "lower48"}
_LONGEST = 200


class _Named(msgspec.Struct, gc=False):
    name: str
    alternatenames: list[str] = []


def plain(name: str) -> str:
    """A name without letter case, accents, punctuation or abbreviations."""
    if name.isascii() and name.isalpha():
        return _SHORT.get(name := name.lower(), name)
    words = _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", name.casefold())))
    return "".join([_SHORT.get(word, word) for word in words])


class Names:
    def __init__(self) -> None:
        self._gazetteer = places = gazetteer()
        states = dataset("us_states", _Named).items()
        self._states = {plain(name): code for code, state in states for name in (code, state.name)}
        countries = places.countries.items()
        self._countries = {plain(n): code for code, one in countries for n in (code, one.iso3, one.name)} | _COUNTRIES
        self._city = places.city
        self._proper: dict[str, list[int]] = {}
        self._other: dict[str, list[int]] = {}
        large = dataset("cities15000", _Named)
        for at, town in enumerate(places.towns):
            self._proper.setdefault(plain(town.name), []).append(at)
            if town.population >= 500_000 and (known := large.get(str(town.geonameid))):
                # GeoNames lists some airports' codes as names, and half a route map is worse than none.
                for name in {plain(name) for name in known.alternatenames if not name.isupper()} - {""}:
                    self._other.setdefault(name, []).append(at)
        self.cities = lru_cache(maxsize=100_000)(self._cities)

    def _cities(self, name: str, region: str = "", country: str = "") -> list[int]:
        """The cities that a name such as `St. Louis, MO` could mean, the likeliest first."""
        if len(name) + len(region) + len(country) > _LONGEST:
            return []
        # Three letters, because CA in the country's own field is not California.
        code = self._countries.get(plain(country))
        given = [region.upper().removeprefix("US-"), self._gazetteer.countries[code].iso3 if code else ""]
        name, *parts = re.split(r"[,(]", name)
        words = name.split()
        for end in range(len(words), max(0, len(words) - 4), -1):  # The comma before a state may be missing.
            after = (plain(part).rstrip(string.digits) for part in (" ".join(words[end:]), *parts, *given))
            areas = list(filter(None, after))  # less any postal code
            if found := self._matching(plain(" ".join(words[:end])), areas):
                return list(dict.fromkeys(self._city[found].tolist()))
        return []

    def _matching(self, name: str, areas: list[str]) -> list[int]:
        towns = self._gazetteer.towns
        # A city's other names count for little: Santa Fe is one of Bogota's.
        weights = {at: towns[at].population / 100 for at in self._other.get(name, ())}
        weights |= {at: towns[at].population for at in self._proper.get(name, ())}
        found = sorted(weights, key=lambda at: -weights[at])
        if not areas:
            return found
        american = [
            at
            for at in found
            if towns[at].countrycode == "US"
            and all(self._states.get(a) == towns[at].admin1code or self._countries.get(a) == "US" for a in areas)
        ]
        # GeoNames numbers other countries' regions in its own way, so there the country alone decides.
        country = self._countries.get(areas[-1])
        return american or [at for at in found if towns[at].countrycode == country != "US"]

    def region(self, text: str) -> Callable[[Town], bool]:
        """The test for `continental-us`, or countries and US states with commas between."""
        states, countries = set(), set()
        for part in text.split(","):
            name = plain(part)
            state, country = self._states.get(name), self._countries.get(name) if name not in _CANADA.split() else None
            if state and country:
                whole = self._gazetteer.countries[country].iso3
                raise GeosimError(f"--region {part.strip()} is a US state and a country: give US-{state} or {whole}.")
            if name in _CONTINENTAL:
                states |= set(self._states.values()) - {"AK", "HI"}
            elif country:
                countries.add(country)
            elif state := state or self._states.get(plain(part.strip().upper().removeprefix("US-"))):
                states.add(state)
            else:
                raise GeosimError("--region takes continental-us, or countries and US states with commas between.")
        return lambda town: town.countrycode in countries or (town.countrycode == "US" and town.admin1code in states)


@cache
def names() -> Names:
    return Names()

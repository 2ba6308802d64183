"""An event's position, cut down to a city."""

from collections.abc import Callable

import numpy as np

from geosim.scoring.arrays import Keys, Mask, among
from geosim.streams.wall.columns.events import Area, Events
from geosim.streams.wall.columns.positions import FROM_USER
from geosim.streams.wall.columns.values import Numbers, per_value
from geosim.streams.wall.gazetteer.names import names
from geosim.streams.wall.gazetteer.towns import gazetteer
from geosim.streams.wall.rules import visits
from geosim.streams.wall.rules.places import on_earth
from geosim.streams.wall.rules.privacy import Permission

# Where an address of which only the country is known gets put. Most are MaxMind's, as seen in published
# GeoIP lookups that name no city; the further ones for the US, DE, FR and IN are geocoders' country centres.
_CENTROIDS = (
    *((37.751, -97.822), (37.0902, -95.7129), (39.8283, -98.5795), (39.76, -98.5), (39.7837, -100.4459)),  # US
    *((43.6319, -79.3716), (19.4371, -99.0111), (-22.8305, -43.2192), (-33.494, 143.2104)),  # CA, MX, BR, AU
    *((51.4964, -0.1224), (51.2993, 9.491), (51.1657, 10.4515), (48.8582, 2.3387), (46.2276, 2.2137)),  # GB, DE, FR
    *((52.3824, 4.8995), (43.1479, 12.1097), (40.4172, -3.684), (55.7386, 37.6068)),  # NL, IT, ES, RU
    *((34.7732, 113.722), (21.9974, 79.0011), (20.5937, 78.9629)),  # CN, IN
)


def _rounded(lat: Numbers, lon: Numbers) -> Numbers:
    """One number for each point, to a thousandth of a degree."""
    return np.rint(lat * 1000) * 1e6 + np.rint(lon * 1000)


_ROUNDED = np.sort(_rounded(*np.array(_CENTROIDS).T))


def named_city(area: Area) -> int:
    return next(iter(names().cities(*area)), 0)


def cities(events: Events, wanted: Mask, named: Callable[[Area], int]) -> Keys:
    """The city of each wanted event by its coordinates, or else by its name; 0 if neither tells."""
    city = np.zeros(len(wanted), np.uint64)
    if (positions := events.positions) is not None:
        wanted = wanted & (positions.source != FROM_USER)
        usable = visits.tell_the_city(positions) & (events.permission == Permission.FULL.value)
        rows = np.flatnonzero(wanted & usable & on_earth(positions.lat, positions.lon))
        lat, lon = positions.lat[rows], positions.lon[rows]
        centroid = among(_rounded(lat, lon), _ROUNDED) | ((lat == np.rint(lat)) & (lon == np.rint(lon)))
        city[rows] = np.where(centroid, np.uint64(0), gazetteer().at(lat, lon))
    if events.areas is not None and len(rows := np.flatnonzero(wanted & (city == 0))):
        city[rows] = per_value(lambda area: named(area) if area[0] else 0, events.areas(rows), np.uint64)
    return city

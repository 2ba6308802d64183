"""What is wrong with the coordinates that devices broadcast (the paper's footnote 8), and where they lie."""

import numpy as np

from geosim.scoring.arrays import Floats, Ints, Keys, Mask, among
from geosim.scoring.visits import Visits

QUALITIES = ("unreadable", "zero", "equal", "swapped", "out_of_range", "from_ip", "coarse", "piled", "plausible")
PILE = 100
"""This many devices on exactly one point mark it as the centre of an area, or a default."""
FEWEST_IN_A_CELL = 5
_MOST_CELLS = 4_000
_STEPS = 1_000_000


def qualities(lat: Floats, lon: Floats, from_ip: Mask) -> Ints:
    """The first of QUALITIES that applies to each pair. One pair alone cannot be told to be `piled`."""
    readable = np.isfinite(lat) & np.isfinite(lon)
    lat, lon = (np.where(readable, degrees, 0).clip(-1e6, 1e6) for degrees in (lat, lon))
    # Hardly anybody is south of 60 S, but that is where the Americas' east lands when the two are exchanged.
    swapped = ((lat < -60) | (lat > 90)) & (np.abs(lat) <= 180) & (np.abs(lon) <= 90)
    flaws = [
        ~readable,
        (lat == 0) & (lon == 0),
        lat == lon,
        swapped,
        (np.abs(lat) > 90) | (np.abs(lon) > 180),
        from_ip,
        (np.abs(lat - lat.round(2)) < 1e-9) & (np.abs(lon - lon.round(2)) < 1e-9),
    ]
    return np.select(flaws, range(len(flaws)), QUALITIES.index("plausible"))


def points(lat: Floats, lon: Floats) -> Keys:
    """Positions on Earth as keys, to a millionth of a degree."""
    north, east = (np.rint(degrees * _STEPS).astype(np.uint64) for degrees in (lat + 90, lon + 180))
    return north << np.uint64(32) | east


def piled(seen: Visits) -> Mask:
    """Which folded rows of (point, device) are on a pile."""
    keys, devices = seen.fanout()
    return among(seen.key, keys[devices >= PILE])


def cells(seen: Visits) -> tuple[float, Floats]:
    """The finest grid that a chart can hold: its step in degrees, and rows of longitude, latitude and devices.

    Cells with few devices are left out, so that none shows where one person is. The grid is coarse enough
    for that to hide only a tenth of them, if any is.
    """
    for step in 0.01, 0.1, 0.5, 1.0, 5.0:
        width = np.uint64(round(step * _STEPS))
        corner = (seen.key >> np.uint64(32)) // width << np.uint64(32) | (seen.key & np.uint64(2**32 - 1)) // width
        keys, devices = Visits(corner, seen.other, np.zeros_like(seen.slot), seen.count).folded().fanout()
        if len(keys) <= _MOST_CELLS and devices[devices >= FEWEST_IN_A_CELL].sum() >= 0.9 * devices.sum():
            break
    north, east = np.divmod(keys, np.uint64(2**32))
    rows = np.stack([(east + 0.5) * step - 180, (north + 0.5) * step - 90, devices], axis=1)
    return step, rows[devices >= FEWEST_IN_A_CELL].round(3)

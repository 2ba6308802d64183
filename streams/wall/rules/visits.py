"""Which coordinates show where a device was at the time of its event."""

import math

from geosim.scoring.arrays import Mask
from geosim.streams.wall.columns.positions import FROM_DEVICE, FROM_USER, Positions

WIDEST_FIX_METRES = 500
OLDEST_FIX_SECONDS = 3600
_RESOLUTION_0_EDGE_METRES = 1_281_256


def tell_the_city(positions: Positions) -> Mask:
    """A wide fix will do for that, and so will coordinates derived from the address."""
    usable: Mask = (positions.source != FROM_USER) & ~(positions.age > OLDEST_FIX_SECONDS)
    return usable


def tell_the_cell(positions: Positions, resolution: int) -> Mask:
    """A fix may be as wide as a cell's edge, where that is over the usual limit."""
    edge = _RESOLUTION_0_EDGE_METRES / math.sqrt(7) ** resolution
    too_wide = positions.accuracy > max(WIDEST_FIX_METRES, edge)
    usable: Mask = tell_the_city(positions) & (positions.source == FROM_DEVICE) & ~too_wide
    return usable

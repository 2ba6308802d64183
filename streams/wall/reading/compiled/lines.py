"""Finds the ends of lines."""

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.reading.compiled.machine import LANES, address, entry, line_bits, lowest_bit

_LINE_FEED = ord("\n")


def line_feeds(data: NDArray[np.uint8]) -> Ints:
    found = np.empty(len(data) // LANES, np.int64)
    while (count := _fill(data, found)) > len(found):
        found = np.empty(count, np.int64)
    return found[:count]


@entry
def _fill(data: NDArray[np.uint8], found: Ints) -> int:
    """Counts them all, and lists as many as there is room for."""
    count = 0
    for at in range(0, len(data), LANES):
        bits = line_bits(address(data) + at) if at + LANES <= len(data) else 0
        for last in range(0 if at + LANES <= len(data) else len(data) - at):
            bits |= (data[at + last] == _LINE_FEED) << last
        while bits:
            if count < len(found):
                found[count] = at + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    return count

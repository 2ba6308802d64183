"""Time as the network sees it: two-hour UTC slots, and the timings that derive from them."""

from typing import NamedTuple

from geosim.scoring.arrays import Column

SLOT_MS = 7_200_000
SLOTS_A_DAY = 12
UNDATED = 0
"""The slot of a sighting with no time. It counts under timing `any` alone."""
LAST_SLOT = 2**31 - 1

TIMINGS = ("any", "2h", "12h", "day", "slot")
AS_STORED = "stored"
"""In place of a timing, this asks a read for its rows as they are: with their slots, and the undated ones too."""


def period_of(slot: Column, timing: str) -> Column:
    """What dated visits to one location must have in common to match, under any timing but `any`."""
    if timing == "slot":
        return slot
    if timing == "day":
        return slot // SLOTS_A_DAY
    slot_of_day = slot % SLOTS_A_DAY
    return slot_of_day if timing == "2h" else slot_of_day // (SLOTS_A_DAY // 2)


class Span(NamedTuple):
    """The slots that one query reads, both ends included."""

    first: int = UNDATED
    last: int = LAST_SLOT

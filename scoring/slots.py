"""Time as the network sees it: two-hour UTC slots, and the four timings that derive from them."""

from typing import NamedTuple

SLOT_MS = 7_200_000
SLOTS_A_DAY = 12
UNDATED = 0
"""The slot of a sighting with no time. It counts under timing `any` alone."""
LAST_SLOT = 2**31 - 1

TIMINGS = ("any", "2h", "12h", "day")


class Span(NamedTuple):
    """The slots that one query reads, both ends included."""

    first: int = UNDATED
    last: int = LAST_SLOT

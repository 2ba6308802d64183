"""Where an embedded store's window ends: at its newest sighting, unless that has a stray date.

A store has no clock to go by, and moving the window deletes rows. So a few rows that are dated far ahead
of the rest do not move it. They are kept, and count once the other rows catch up with them.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np

from geosim.scoring.arrays import Column
from geosim.scoring.slots import SLOT_MS, SLOTS_A_DAY, UNDATED
from geosim.streams.model.entries import StoreWindow

ALWAYS_BELIEVED = 1000
"""So many rows move the window, however many they expire."""
MOST_EXPIRED_A_ROW = 200
MOST_EXPIRED_A_ROW_WHEN_EMPTYING = 10
"""The same for a move that expires over three quarters of the window's rows."""

EMPTY = StoreWindow(UNDATED, {}, has_expired_rows=False, version=(0, 0))


def advanced(window: StoreWindow, length: int, sighted: Column, refused: Column) -> StoreWindow:
    """The window of `length` slots, once sightings and refusals with these slots are in."""
    rows = Counter(window.rows_by_slot)
    rows.update(count_by_slot(sighted))
    # While the store still has all that it was given, the window may also move back from a stray first file.
    last = window.last_slot if window.has_expired_rows else UNDATED
    for slot in sorted(rows):
        if slot > last and _is_believed(rows, length, last, slot):
            last = slot
    kept = {slot: count for slot, count in rows.items() if slot > last - length}
    expired = len(kept) < len(rows) or bool((refused <= last - length).any())
    return StoreWindow(last, kept, window.has_expired_rows or expired, version=window.version)


def count_by_slot(slots: Column) -> dict[int, int]:
    found, counts = np.unique(slots[slots != UNDATED], return_counts=True)
    return dict(zip(found.tolist(), counts.tolist(), strict=True))


def notices(window: StoreWindow) -> list[str]:
    ahead = {slot: count for slot, count in window.rows_by_slot.items() if slot > window.last_slot}
    if not ahead:
        return []
    end, stray = (
        f"{datetime.fromtimestamp(slot * SLOT_MS / 1000, UTC):%Y-%m-%d}" for slot in (window.last_slot, min(ahead))
    )
    return [
        f"The window ends on {end}. Rows dated from {stray} on ({sum(ahead.values()):,}) are too few and too far ahead "
        "to move it, so they do not count yet: check their dates for a swapped day and month."
    ]


def _is_believed(rows: Mapping[int, int], length: int, last: int, candidate: int) -> bool:
    """Whether the window may move from ending at `last` to ending at `candidate`."""
    if candidate - last <= min(SLOTS_A_DAY, length):
        return True

    def between(after: int, until: int) -> int:
        return sum(count for slot, count in rows.items() if after < slot <= until)

    held, lost = between(last - length, last), between(last - length, min(last, candidate - length))
    gained = between(max(last, candidate - length), candidate)
    most_a_row = MOST_EXPIRED_A_ROW_WHEN_EMPTYING if lost > 0.75 * held else MOST_EXPIRED_A_ROW
    return gained >= min(ALWAYS_BELIEVED, lost / most_a_row)

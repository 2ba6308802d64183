"""How good a grouping is: by pairs of devices against known homes, and by how well its ids last."""

from collections.abc import Iterator
from typing import NamedTuple

from geosim.scoring.arrays import Column, Ints, Keys, groups, order
from geosim.scoring.guards import Limits
from geosim.scoring.households.grouping import group_visits
from geosim.scoring.households.ids import Cipher, Households, carry_ids
from geosim.scoring.slots import SLOT_MS, SLOTS_A_DAY, UNDATED, Span
from geosim.scoring.visits import Visits


class Accuracy(NamedTuple):
    precision: float
    """Of the pairs of devices in one household, the share that have one home."""
    recall: float
    """Of the pairs that have one home, the share in one household."""
    f1: float


class Day(NamedTuple):
    last_slot: int
    devices: int
    """Those that were in the window the day before too."""
    kept: int
    """How many of them have the id that they had then."""
    merges: int
    splits: int


def accuracy(household: Keys | Ints, home: Keys | Ints) -> Accuracy:
    """Takes two non-negative labels for each device."""
    found, true, both = _pairs(household), _pairs(home), _pairs(household, home)
    return Accuracy(both / max(found, 1), both / max(true, 1), 2 * both / max(found + true, 1))


def _pairs(*labels: Column) -> int:
    by_label = order(*labels)
    _, sizes = groups(*(label[by_label] for label in labels))
    return int((sizes * (sizes - 1) // 2).sum())


def last_days(visits: Visits, days: int, window: int | None, cipher: Cipher, limits: Limits) -> Iterator[Day]:
    """Groups the window as it stood at the end of each of the last days, and carries the ids along."""
    dated = visits.slot[visits.slot != UNDATED]
    if not len(dated):
        return
    known = Households()
    for last in range(int(dated.max()), int(dated.min()) - 1, -SLOTS_A_DAY)[: days + 1][::-1]:
        found = group_visits(visits.within(Span(last - window + 1 if window else UNDATED, last)), limits)
        stayed = len(known.of(found.device).device)
        known, moves = carry_ids(found, known, cipher, last * SLOT_MS)
        if stayed:
            changes = moves.between_households()
            merges = sum(merged for _, _, merged in changes)
            yield Day(last, stayed, stayed - len(moves.device), merges, len(changes) - merges)

"""What geosim says about households, in answers and in topics."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
from msgspec import Struct

from geosim.scoring.households.ids import Households, Moves
from geosim.scoring.kinds import KIND_LABELS, KIND_NUMBERS, KindLabel
from geosim.streams.model.keys import key_text, key_texts, parse_keys

EVENTS_SHOWN = 100_000


class HouseholdMember(Struct, gc=False):
    device: str
    household: str | None
    """None for a device that is not in the window, or that workers have yet to group."""
    kind: KindLabel | None


class HouseholdRecord(Struct, gc=False):
    """A value of the households topic."""

    device: str
    household: str
    kind: KindLabel | None
    created: int
    """When the household's id was made, in epoch milliseconds."""

    @staticmethod
    def of(rows: Households) -> "Iterator[HouseholdRecord]":
        kinds = map(KIND_LABELS.__getitem__, rows.kind.tolist())
        return map(HouseholdRecord, key_texts(rows.device), key_texts(rows.household), kinds, rows.created.tolist())

    @staticmethod
    def table(records: "Iterable[HouseholdRecord]") -> Households:
        """Takes one record at most for each device."""
        ordered = sorted(records, key=lambda record: record.device)
        return Households(
            parse_keys(record.device for record in ordered),
            parse_keys(record.household for record in ordered),
            np.array([record.created for record in ordered], np.int64),
            np.array([KIND_NUMBERS[record.kind] for record in ordered], np.uint8),
        )


class HouseholdPage(Struct):
    members: list[HouseholdMember]
    next: str | None = None
    """The cursor of the next page, or None after the last."""


class HouseholdEvent(Struct, gc=False):
    """Devices of `previous` are now in `household`. A merge ends `previous`; after a split it goes on."""

    event: Literal["merge", "split"]
    previous: str
    household: str
    at: int

    @staticmethod
    def of(moves: Moves, now_ms: int) -> "list[HouseholdEvent]":
        return [
            HouseholdEvent("merge" if merged else "split", key_text(old), key_text(new), now_ms)
            for old, new, merged in moves.between_households()
        ]


class HomeLocation(Struct):
    location: str
    weight: float
    """From 0 to 1: how much it looks like a home."""
    share: float
    """The location's share of the device's slots, each weighted as its location is."""
    first: int | None
    last: int | None
    """The starts of the device's first and last slots there, in epoch milliseconds, or None if undated."""


class HouseholdLink(Struct):
    device: str
    host: str
    strength: float
    locations: list[str]
    """The possible homes that the two share."""


class HouseholdExplanation(Struct):
    device: str
    household: str | None
    reason: str
    members: list[str]
    locations: list[HomeLocation]
    """Those of the device's locations that count."""
    links: list[HouseholdLink]
    """Every link between the household's members."""

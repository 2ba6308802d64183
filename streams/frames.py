"""Rows on their way from the wall to the shards, thousands to a frame."""

from collections.abc import Iterator
from enum import IntEnum

import msgspec
import numpy as np

from scoring.arrays import Column, Keys
from scoring.slots import UNDATED
from streams.codec import narrow
from streams.wall.sightings import Sightings, Verdict

FRAME_ROWS = 20_000
"""A row takes at most 35 bytes, which leaves room for exchange names under Kafka's 1,000,000."""

Position = tuple[int, int]
"""A place in a source as one shard sees it: an offset, and how many rows of that offset lie before."""


class Kind(IntEnum):
    """What a row's key and other are. Frames and stores hold these numbers, so they never change."""

    PROFILE = 0
    """A device and a location. Each event has exactly one row of this kind, DROP or REFUSAL."""
    VISITOR = 1
    """A location and a device."""
    DROP = 2
    """A number that only spreads the row, and a verdict."""
    REFUSAL = 3
    """A device that opted out, and that verdict."""


class Frame(msgspec.Struct, frozen=True):
    """All of one shard's rows from `start` up to `end` of one source.

    A shard's frames of a source follow on from each other, empty ones too. So a shard can tell a
    replay, a gap and how far it has come from `start` and `end` alone.
    """

    source: str
    start: Position
    end: Position
    arrived: int
    """The slot of the wall's clock."""
    oldest: int
    """The window's first slot at that time. Older rows are late, on every replay."""
    exchanges: list[str]
    offset: Column
    """Counted from the offset in `start`."""
    kind: Column
    key: Column
    other: Column
    slot: Column
    count: Column
    exchange: Column

    def rows_before(self, mark: Position) -> int:
        """How many of the first rows a shard that has come to `mark` already has."""
        if mark <= self.start:
            return 0
        offset, rows = mark
        if offset == self.start[0]:
            return rows - self.start[1]
        return int(self.offset.astype(np.int64).searchsorted(offset - self.start[0])) + rows


def shard_of(keys: Keys, shards: int) -> Column:
    """Shards own equal ranges of keys, so their answers in shard order are sorted."""
    shard: Column = ((keys >> np.uint64(32)) * np.uint64(shards) >> np.uint64(32)).astype(np.uint16)
    return shard


def cut(
    sightings: Sightings, source: str, start: int, end: int, *, shards: int, arrived: int, oldest: int
) -> Iterator[tuple[int, Frame]]:
    """Every shard's frames for the events from offset `start` up to `end`."""
    accepted = sightings.verdict == Verdict.ACCEPT
    spread = sightings.offset.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    # An event's two rows lie side by side, so that any shard's rows are in order of offset.
    kind = np.empty((len(sightings), 2), np.uint8)
    kind[:, 0] = np.where(accepted, Kind.PROFILE, np.where(sightings.refusal, Kind.REFUSAL, Kind.DROP))
    kind[:, 1] = Kind.VISITOR
    key = np.stack([np.where(accepted | sightings.refusal, sightings.device, spread), sightings.location], 1)
    other = np.stack([np.where(accepted, sightings.location, sightings.verdict), sightings.device], 1)
    shard = shard_of(key, shards)
    shard[~accepted, 1] = shards
    by_shard = shard.ravel().argsort(kind="stable")
    bounds = shard.ravel()[by_shard].searchsorted(np.arange(shards + 1))
    event = by_shard >> 1
    offsets = sightings.offset[event]
    columns = (
        *(column.ravel()[by_shard] for column in (kind, key, other)),
        *(column[event] for column in (sightings.slot, narrow(sightings.count), narrow(sightings.exchange))),
    )
    # Without a window no counter expires, so one slot of arrival does for all.
    arrived = arrived if oldest > UNDATED else UNDATED

    for number, (first, last) in enumerate(zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)):
        position = (start, 0)
        for low in range(first, max(last, first + 1), FRAME_ROWS):
            high = min(low + FRAME_ROWS, last)
            following = (end, 0)
            if high < last:
                within = high - first - offsets[first:last].searchsorted(offsets[high])
                following = (int(offsets[high]), int(within))
            offset = narrow(offsets[low:high] - position[0])
            rows = (column[low:high] for column in columns)
            yield (
                number,
                Frame(source, position, following, arrived, oldest, sightings.exchanges, offset, *rows),
            )
            position = following

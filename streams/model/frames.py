"""Rows on their way from the wall to the shards, thousands to a frame."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache, partial
from typing import Any

import msgspec
import numpy as np

from geosim.scoring.arrays import Column, Keys
from geosim.streams.model.codec import narrow
from geosim.streams.model.sightings import Sightings, Verdict

FRAME_ROWS = 20_000
"""A row takes at most 35 bytes, which leaves room for exchange names under Kafka's 1,000,000."""

NO_EPOCH = -1
_NO_ROW = 255

Position = tuple[int, int]
"""A place in a source for one shard: an offset, and how many of the shard's rows from that offset come before it."""


class Kind(IntEnum):
    """What a row's key and other are. Frames and stores hold these numbers, so they never change."""

    PROFILE = 0
    """A device and a location. Each event has exactly one row of this kind, DROP or REFUSAL."""
    VISITOR = 1
    """A location and a device."""
    DROP = 2
    """A number that only spreads such rows over the shards, and a verdict."""
    REFUSAL = 3
    """A device that opted out, and that verdict. Its shard keeps the last of these for the window."""
    PUBLISHER = 4
    """A device and a publisher. Like cities, these are kept by device alone and are not in the graph."""
    CITY = 5
    """A device and a city's gazetteer id."""
    DEVICE_KIND = 6
    """A device and the `DeviceKind` that it reported."""


KEPT = (Kind.PROFILE, Kind.VISITOR, Kind.REFUSAL, Kind.PUBLISHER, Kind.CITY, Kind.DEVICE_KIND)
"""The kinds that have a table."""


class Frame(msgspec.Struct, frozen=True):
    """All of one shard's rows from `start` up to `end` of one source.

    A shard's frames of a source follow on from each other, empty ones too. So a shard can tell a
    replay, a gap and how far it has come from `start` and `end` alone.
    """

    source: str
    start: Position
    end: Position
    arrived: int
    """The slot in which the wall read these events, by its clock."""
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
    epoch: int = NO_EPOCH
    """The leader epoch of all the source's records from `start` up to `end`, if it is a Kafka partition."""
    finished: tuple[str, ...] = ()
    """Other sources, which the control log now has as wholly loaded. Their marks need not be kept."""

    def rows_before(self, mark: Position) -> int:
        """How many of the first rows a shard that has come to `mark` already has."""
        if mark <= self.start:
            return 0
        offset, rows = mark
        if offset == self.start[0]:
            return rows - self.start[1]
        return int(self.offset.astype(np.int64).searchsorted(offset - self.start[0])) + rows

    def before(self, offset: int) -> "Frame | None":
        """The part that comes from the source's records before an offset, if any does."""
        if self.end <= (offset, 0):
            return self
        if self.start >= (offset, 0):
            return None
        rows = self.rows_before((offset, 0))
        fields = msgspec.structs.asdict(self).items()
        columns: dict[str, Any] = {name: value[:rows] for name, value in fields if isinstance(value, np.ndarray)}
        return msgspec.structs.replace(self, end=(offset, 0), **columns)


def shard_of(keys: Keys, shards: int) -> Column:
    """Shards own equal ranges of keys, so their answers in shard order are sorted."""
    shard: Column = ((keys >> np.uint64(32)) * np.uint64(shards) >> np.uint64(32)).astype(np.uint16)
    return shard


@cache
def first_keys(shards: int) -> Keys:
    """The lowest key that each shard owns."""
    return np.array([((number << 32) + shards - 1) // shards << 32 for number in range(shards)], np.uint64)


def to_frames(
    sightings: Sightings,
    source: str,
    start: int,
    end: int,
    *,
    shards: int,
    arrived: int,
    oldest: int,
    epoch: int = NO_EPOCH,
) -> Iterator[tuple[int, Frame]]:
    """Every shard's frames for the events from offset `start` up to `end`."""
    kind, key, other = _rows(sightings)
    shard = shard_of(key, shards)
    shard[kind == _NO_ROW] = shards
    by_shard = shard.ravel().argsort(kind="stable")
    bounds = shard.ravel()[by_shard].searchsorted(np.arange(shards + 1, dtype=shard.dtype))
    event = by_shard // kind.shape[1]
    offsets = sightings.offset[event]
    columns = {
        "kind": kind.ravel()[by_shard],
        "key": key.ravel()[by_shard],
        "other": other.ravel()[by_shard],
        "slot": sightings.slot[event],
        "count": narrow(sightings.count)[event],
        "exchange": narrow(sightings.exchange)[event],
    }
    frame = partial(Frame, source, arrived=arrived, oldest=oldest, exchanges=sightings.exchanges, epoch=epoch)

    for number, (first, last) in enumerate(zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)):
        position = (start, 0)
        for low in range(first, max(last, first + 1), FRAME_ROWS):
            high = min(low + FRAME_ROWS, last)
            following = (end, 0)
            if high < last:
                within = high - first - offsets[first:last].searchsorted(offsets[high])
                following = (int(offsets[high]), int(within))
            offset = narrow(offsets[low:high] - position[0])
            rows = {name: column[low:high] for name, column in columns.items()}
            yield number, frame(position, following, offset=offset, **rows)
            position = following


def finishing(sources: tuple[str, ...], arrived: int) -> Frame:
    """A frame with no rows, for every shard."""
    columns = (np.empty(0, np.uint8),) * 7
    return Frame("file", (0, 0), (0, 0), arrived, 0, [], *columns, finished=sources)


def _rows(sightings: Sightings) -> tuple[Column, Column, Column]:
    """The columns kind, key and other. An event's rows are adjacent, so each shard's rows are in order of offset."""
    accepted, device, location = sightings.verdict == Verdict.ACCEPT, sightings.device, sightings.location
    spread = sightings.offset.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    lanes = [
        (
            np.where(accepted, Kind.PROFILE, np.where(sightings.refusal, Kind.REFUSAL, Kind.DROP)),
            np.where(accepted | sightings.refusal, device, spread),
            np.where(accepted, location, sightings.verdict),
        ),
        (np.where(accepted, Kind.VISITOR, _NO_ROW), location, device),
    ]
    by_device = {
        Kind.PUBLISHER: sightings.publisher,
        Kind.CITY: sightings.city,
        Kind.DEVICE_KIND: sightings.device_kind,
    }
    for kind, other in by_device.items():
        if other is not None and other.any():
            lanes.append((np.where(accepted & (other != 0), kind, _NO_ROW), device, other))
    kinds, keys, others = (np.stack(columns, 1) for columns in zip(*lanes, strict=True))
    return kinds.astype(np.uint8), keys, others

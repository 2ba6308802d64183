"""What leaves the wall: a verdict for every event, and keys for the accepted ones."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Verdict(IntEnum):
    """An event gets the first reason that applies. Frames store these numbers, so they never change."""

    ACCEPT = 0
    MALFORMED = 1
    OPT_OUT = 2
    NO_DEVICE = 3
    NO_LOCATION = 4
    CELLULAR = 5
    UNROUTABLE_IP = 6
    TRUNCATED_IP = 7
    EXCLUDED = 8
    TEST = 9
    FUTURE = 10
    # The last two depend on the store, so the aggregation stage gives them and the wall never does.
    LATE = 11
    FORGOTTEN = 12

    @property
    def label(self) -> str:
        return self.name.lower()


@dataclass(frozen=True, slots=True)
class Sightings:
    """A batch of events from one source, as columns, in the source's order."""

    offset: NDArray[np.int64]
    """The event's Kafka offset or line number. It never decreases; events of one record share it."""
    verdict: NDArray[np.uint8]
    refusal: NDArray[np.bool_]
    """An opt-out that the device itself sent along with a usable id, which retracts what is held."""
    device: NDArray[np.uint64]
    """Set for accepted events and refusals, otherwise 0."""
    location: NDArray[np.uint64]
    """Set for accepted events, otherwise 0."""
    slot: NDArray[np.int32]
    """Set for accepted events and refusals."""
    count: NDArray[np.uint32]
    exchange: NDArray[np.uint16]
    """An index into `exchanges`."""
    exchanges: list[str]
    """Names for the counters; "" where an event names none."""
    publisher: NDArray[np.uint64] | None = None
    """An accepted event's publisher key, or 0."""
    city: NDArray[np.uint64] | None = None
    """An accepted event's city as a gazetteer id, or 0."""
    device_kind: NDArray[np.uint8] | None = None
    """The `DeviceKind` that an accepted event reports, or 0."""

    def __len__(self) -> int:
        return len(self.offset)

    def __getitem__(self, events: slice | NDArray[np.bool_]) -> "Sightings":
        columns = {name: getattr(self, name) for name in self.__slots__ if name != "exchanges"}
        return replace(self, **{name: column[events] for name, column in columns.items() if column is not None})

"""One seed's neighbour list in a few bytes, so that a scorer can remember all that it has published."""

from array import array
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from geosim.scoring.kinds import KIND_LABELS, KIND_NUMBERS
from geosim.scoring.ranking import Ranking
from geosim.streams.model.answers import Neighbour, Update

TOLERANCE = 0.01


class PackedList(NamedTuple):
    metric: str
    tied: int
    devices: bytes
    shared: bytes
    kinds: bytes
    strengths: bytes

    @staticmethod
    def of(update: Update) -> "PackedList":
        listed = update.neighbours
        return PackedList(
            update.metric,
            update.tied,
            bytes.fromhex("".join(neighbour.device for neighbour in listed)),
            array("q", [neighbour.shared for neighbour in listed]).tobytes(),
            bytes(KIND_NUMBERS[neighbour.kind] for neighbour in listed),
            array("d", [neighbour.strength for neighbour in listed]).tobytes(),
        )

    def entries(self) -> list[Neighbour]:
        devices = self.devices.hex(" ", 8).split()
        strengths, shared = memoryview(self.strengths).cast("d"), memoryview(self.shared).cast("q")
        return list(map(Neighbour, devices, strengths, shared, map(KIND_LABELS.__getitem__, self.kinds)))

    def stands_for(self, new: "PackedList") -> bool:
        """Whether the lists are the same, with no strength more than the tolerance apart."""
        if self == new:
            return True
        pairs = zip(memoryview(self.strengths).cast("d"), memoryview(new.strengths).cast("d"), strict=True)
        return self[:-1] == new[:-1] and all(abs(old - now) <= TOLERANCE * min(old, now) for old, now in pairs)


def packed_lists(ranking: Ranking, metric: str) -> Iterator[PackedList]:
    devices = ranking.device.astype(">u8").tobytes()
    shared, strengths = ranking.shared.tobytes(), ranking.strength.tobytes()
    kinds, start = ranking.kind.tobytes(), 0
    for end, tied in zip((ranking.sizes.cumsum() * 8).tolist(), ranking.tied.tolist(), strict=True):
        yield PackedList(
            metric, tied, devices[start:end], shared[start:end], kinds[start // 8 : end // 8], strengths[start:end]
        )
        start = end


def unpacked(lists: Collection[PackedList]) -> Ranking:
    return Ranking(
        np.array([len(one.devices) // 8 for one in lists], np.int64),
        np.array([one.tied for one in lists], np.int64),
        np.frombuffer(b"".join([one.devices for one in lists]), ">u8").astype(np.uint64),
        np.frombuffer(b"".join([one.strengths for one in lists]), np.float64),
        np.frombuffer(b"".join([one.shared for one in lists]), np.int64),
        np.frombuffer(b"".join([one.kinds for one in lists]), np.uint8),
    )

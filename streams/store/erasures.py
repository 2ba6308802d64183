"""Which devices are erased, and up to which slot."""

from dataclasses import dataclass, field

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Column, Keys, Mask
from geosim.scoring.key_set import KeySet
from geosim.streams.model.refusals import Refusals
from geosim.streams.model.sightings import Verdict


@dataclass(frozen=True)
class Erasures:
    """Reads filter by these, and merges drop what they cover."""

    for_good: KeySet = field(default_factory=lambda: KeySet(NO_KEYS))
    retracted: Refusals = field(default_factory=Refusals)
    """The refusals that erased stored rows. A refusal that erased none is known only to its device's shard."""
    version: int = 0
    """A checksum of the control entries that these come from, and 0 if there are none."""

    @property
    def forgotten(self) -> Keys:
        """Sorted."""
        return self.for_good.keys

    def cover(self, device: Keys, slot: Column) -> Mask:
        covered = self.retracted.cover(device, slot) if self.retracted else np.zeros(len(device), np.bool_)
        if len(self.forgotten):
            covered[self.for_good.find(device)[0]] = True
        return covered

    def verdicts(self, device: Keys, slot: Column, oldest: Column | int) -> Column:
        """The final verdict on sightings that the wall accepted."""
        verdict = np.zeros(len(device), np.uint8)
        verdict[self.cover(device, slot)] = Verdict.FORGOTTEN
        verdict[slot < oldest] = Verdict.LATE
        return verdict

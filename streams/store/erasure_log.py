"""The erasures in the control log: reading them into little memory, and keeping their entries few."""

import zlib
from collections.abc import Iterator

import numpy as np

from geosim.scoring.arrays import Keys, among, distinct, heads
from geosim.scoring.key_set import KeySet
from geosim.scoring.slots import LAST_SLOT, UNDATED
from geosim.streams.model.entries import KEYS_AN_ENTRY, ErasureBatch
from geosim.streams.store.erasures import Erasures

MOST_SMALL_BATCHES = 64
"""Once a slot has this many batches that are not full, they are packed together."""


class ErasureLog:
    """Batches are known by their Kafka record keys. Only those that are not full are kept whole, for packing."""

    def __init__(self) -> None:
        self._slots: dict[bytes, int] = {}
        self._small: dict[int, dict[bytes, ErasureBatch]] = {}
        self._version = 0
        self._erasures = Erasures()
        # What has been read since `current` was last asked for.
        self._newly_forgotten = bytearray()
        self._newly_retracted: list[ErasureBatch] = []

    def add(self, record_key: bytes, batch: ErasureBatch) -> None:
        if record_key in self._slots:
            return
        self._slots[record_key] = batch.slot
        self._version += _checksum(record_key)
        if len(batch) < KEYS_AN_ENTRY:
            self._small.setdefault(batch.slot, {})[record_key] = batch
        if batch.slot == LAST_SLOT:
            self._newly_forgotten += batch.keys
        else:
            self._newly_retracted.append(batch)

    def delete(self, record_key: bytes) -> None:
        """The batch has been packed into another, or has expired."""
        if (slot := self._slots.pop(record_key, None)) is not None:
            self._version -= _checksum(record_key)
            if slot in self._small:
                self._small[slot].pop(record_key, None)
                if not self._small[slot]:
                    del self._small[slot]

    @property
    def current(self) -> Erasures:
        if self._erasures.version != self._version or self._newly_forgotten or self._newly_retracted:
            for_good, retracted, batches = self._erasures.for_good, self._erasures.retracted, self._newly_retracted
            if self._newly_forgotten:
                for_good = _extended(for_good, np.frombuffer(self._newly_forgotten, "<u8"))
            if batches:
                slots = np.repeat([batch.slot for batch in batches], list(map(len, batches)))
                retracted = retracted.extended(np.concatenate([batch.devices for batch in batches]), slots)
            retracted = retracted.since(min(self._slots.values(), default=LAST_SLOT))
            self._erasures = Erasures(for_good, retracted, self._version)
            self._newly_forgotten, self._newly_retracted = bytearray(), []
        return self._erasures

    def expired(self, first_slot: int) -> list[bytes]:
        """The records of the retractions that cover nothing from a slot on."""
        return [key for key, slot in self._slots.items() if slot < first_slot] if first_slot > UNDATED else []

    def packs(self, first_slot: int) -> Iterator[tuple[list[ErasureBatch], list[bytes]]]:
        """For each slot with too many small batches: the packed batches, and the record keys that they replace."""
        for slot, small in self._small.items():
            too_many = len(small) >= MOST_SMALL_BATCHES or sum(map(len, small.values())) >= 2 * KEYS_AN_ENTRY
            if slot >= first_slot and too_many:
                yield ErasureBatch.packed(list(small.values())), list(small)

    def small_forgotten(self) -> list[ErasureBatch]:
        return list(self._small.get(LAST_SLOT, {}).values())

    def full_forgotten(self) -> list[bytes]:
        """The records of the full batches of forgotten keys, in order. These are never deleted."""
        small = self._small.get(LAST_SLOT, {})
        return sorted(key for key, slot in self._slots.items() if slot == LAST_SLOT and key not in small)


def _checksum(record_key: bytes) -> int:
    return zlib.crc32(record_key) + 1


def _extended(known: KeySet, new: Keys) -> KeySet:
    if len(known.keys):
        new = distinct(new[~among(new, known.keys)])
        return KeySet(np.insert(known.keys, known.keys.searchsorted(new), new)) if len(new) else known
    new.sort()  # In place: at start-up these are all the keys, and a copy would double the peak.
    is_first = heads(new)
    return KeySet(new if is_first.all() else new[is_first])

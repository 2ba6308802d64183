"""A list of device keys in the control log, such as a campaign's seeds."""

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among, distinct, groups, order
from geosim.streams.model.entries import KeyBatch, Seed, Version

_BEFORE_ALL: Version = (-1, 0)


class KeyList:
    """Calls add and remove keys in batches, and the seeds topic one at a time. For each key the highest version wins.

    Entries from before the list was last cleared count for nothing, so they can be deleted from the log.
    """

    def __init__(self) -> None:
        self.cleared = _BEFORE_ALL
        self.batches: dict[str, KeyBatch] = {}
        self.singles: dict[int, Seed] = {}
        self.newest = _BEFORE_ALL
        """The version of the last clearing or batch."""
        # `_base` has the keys as of `newest`, or is None until they are worked out.
        # `_added` and `_removed` have what the seeds topic has changed since.
        self._base: Keys | None = None
        self._added: set[int] = set()
        self._removed: set[int] = set()
        self._keys: Keys | None = None

    def clear(self, version: Version) -> None:
        self.cleared, self.newest = version, max(self.newest, version)
        self._base = self._keys = None

    def add_batch(self, batch: KeyBatch) -> None:
        self.batches[batch.subject], self.newest = batch, max(self.newest, batch.version)
        self._base = self._keys = None

    def add_single(self, seed: Seed) -> None:
        self.singles[key := int(seed.device, 16)] = seed
        self._keys = None
        if seed.version > self.newest:
            self._note(key, seed)
        else:
            self._base = None

    def delete(self, entry: KeyBatch | Seed) -> None:
        if isinstance(entry, KeyBatch):
            del self.batches[entry.subject]
        else:
            del self.singles[int(entry.device, 16)]
        if entry.version >= self.cleared:
            self._base = self._keys = None

    def obsolete(self) -> list[KeyBatch | Seed]:
        """The entries from before the last clearing."""
        entries: list[KeyBatch | Seed] = [*self.batches.values(), *self.singles.values()]
        return [entry for entry in entries if entry.version < self.cleared]

    @property
    def keys(self) -> Keys:
        """Sorted. It is the same array until an entry comes."""
        if self._keys is None:
            base = self._base = self._rebuilt_base() if self._base is None else self._base
            kept = base[~among(base, np.sort(np.fromiter(self._removed, np.uint64)))] if self._removed else base
            self._keys = distinct(np.concatenate([kept, np.fromiter(self._added, np.uint64)])) if self._added else kept
        return self._keys

    def _note(self, key: int, seed: Seed) -> None:
        joined, left = (self._added, self._removed) if seed.active else (self._removed, self._added)
        joined.add(key)
        left.discard(key)

    def _rebuilt_base(self) -> Keys:
        self._added, self._removed = set(), set()
        changes = [(batch.version, batch.devices, batch.present) for batch in self.batches.values()]
        for key, seed in self.singles.items():
            if seed.version > self.newest:
                self._note(key, seed)
            else:
                changes.append((seed.version, np.array([key], np.uint64), seed.active))
        changes = sorted((one for one in changes if one[0] >= self.cleared), key=lambda one: (one[0], one[2]))
        if not changes:
            return NO_KEYS
        keys = np.concatenate([devices for _, devices, _ in changes])
        present = np.repeat([one[2] for one in changes], [len(one[1]) for one in changes])
        by_key = order(keys)
        starts, sizes = groups(keys[by_key])
        last = by_key[starts + sizes - 1]
        winners: Keys = keys[last[present[last]]]
        return winners

"""A set of hashed keys that is quick to search for keys that are mostly not in it."""

import numpy as np

from geosim.scoring.arrays import Ints, Keys, find

_FEWEST_BITS, _MOST_BITS = 16, 26
_KEYS_AT_ONCE = 1 << 17


class KeySet:
    """Sorted, distinct keys behind a filter of their leading bits.

    The filter has 8 to 16 bits for each key, up to 8 MB in all. So it turns away about nine in ten of the other
    keys with no search.
    """

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        bits = min(max(_FEWEST_BITS, (8 * len(keys)).bit_length()), _MOST_BITS)
        self._shift = np.uint64(64 - bits)
        self._filter = np.zeros(1 << bits - 3, np.uint8)
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            prefix = self._prefixes(keys[start : start + _KEYS_AT_ONCE])
            first_byte, last_byte = prefix[0] >> 3, prefix[-1] >> 3
            present = np.zeros((last_byte - first_byte + 1) * 8, np.bool_)
            present[prefix - first_byte * 8] = True
            self._filter[first_byte : last_byte + 1] |= np.packbits(present, bitorder="little")

    def find(self, values: Keys) -> tuple[Ints, Ints]:
        """The positions of the values that are in the set, and their positions in `keys`."""
        prefix = self._prefixes(values)
        possible = self._filter.take(prefix >> 3) >> (prefix.astype(np.uint8) & 7) & 1
        rows = possible.view(np.bool_).nonzero()[0]
        found, at = find(values[rows], self.keys)
        return rows[found], at

    def _prefixes(self, keys: Keys) -> Ints:
        return (keys >> self._shift).view(np.int64)

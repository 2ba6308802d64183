"""mmh3's 128-bit digests of a whole column, three times as fast as a call for each row."""

from collections.abc import Iterable

import mmh3
import numpy as np

from geosim.scoring.arrays import Column, Keys
from geosim.streams.wall.columns.texts import WIDEST, Texts

_FEW = 400
_BLOCK = 16
_C1, _C2 = np.uint64(0x87C37B91114253D5), np.uint64(0x4CF5AD432745937F)


def one_by_one(values: Iterable[bytes]) -> bytes:
    return b"".join(map(mmh3.mmh3_x64_128_digest, values))


def digests(texts: Texts) -> bytes:
    result = np.empty(len(texts), f"V{_BLOCK}")
    blocks = np.minimum(texts.size, WIDEST) >> 4
    for count in np.bincount(blocks).nonzero()[0].tolist():
        rows = (blocks == count).nonzero()[0]
        some = texts if len(rows) == len(texts) else texts[rows]
        if len(rows) < _FEW or count * _BLOCK == WIDEST:
            result[rows] = np.frombuffer(one_by_one(some.encoded()), result.dtype)
        else:
            result[rows] = _murmur(some, count).view(result.dtype).ravel()
    return result.tobytes()


def _murmur(texts: Texts, blocks: int) -> Column:
    """Austin Appleby's MurmurHash3_x64_128, which is in the public domain, of texts with so many whole blocks."""
    words = texts.padded(_BLOCK * (blocks + 1)).view("<u8").T
    low, high = np.zeros((2, len(texts)), np.uint64)
    for block in range(blocks + 1):
        low ^= _rotated(words[2 * block] * _C1, 31) * _C2
        if block < blocks:
            low = (_rotated(low, 27) + high) * np.uint64(5) + np.uint64(0x52DCE729)
        high ^= _rotated(words[2 * block + 1] * _C2, 33) * _C1
        if block < blocks:
            high = (_rotated(high, 31) + low) * np.uint64(5) + np.uint64(0x38495AB5)
    low ^= texts.size.view(np.uint64)
    high ^= texts.size.view(np.uint64)
    low += high
    high += low
    for half in low, high:
        for factor in 0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53:
            half ^= half >> np.uint64(33)
            half *= np.uint64(factor)
        half ^= half >> np.uint64(33)
    low += high
    high += low
    return np.stack([low, high], axis=1)


def _rotated(words: Keys, bits: int) -> Keys:
    return (words << np.uint64(bits)) | (words >> np.uint64(64 - bits))

"""Randomness without state: every draw is a function of the seed, a question and who it is about.

So nothing about a device has to be remembered between its requests, however many devices there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import mmh3
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Chance:
    seed: int

    def _key(self, question: str) -> np.uint64:
        return np.uint64(mmh3.hash64(f"{self.seed}/{question}", signed=False)[0])

    def bits(self, question: str, about: Ints) -> NDArray[np.uint64]:
        """SplitMix64, which never gives two subjects the same answer."""
        x: NDArray[np.uint64] = about.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + self._key(question)
        x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return x ^ (x >> np.uint64(31))

    def uniform(self, question: str, about: Ints) -> NDArray[np.float64]:
        return (self.bits(question, about) >> np.uint64(11)).astype(np.float64) / 2**53

    def below(self, question: str, about: Ints, limit: int, skew: float = 1) -> Ints:
        """Whole numbers under `limit`. A skew above 1 favours the small ones, by a power law."""
        return (self.uniform(question, about) ** skew * limit).astype(np.int64)

    def choice(self, question: str, about: Ints, weights: Sequence[float]) -> Ints:
        """Indexes into `weights`, in proportion to them."""
        edges = np.cumsum(weights)[:-1] / sum(weights)
        return np.searchsorted(edges, self.uniform(question, about), side="right")

    def shuffled(self, question: str, numbers: Ints, limit: int) -> Ints:
        """Where `numbers` go under one permutation of range(limit)."""
        width = max(limit - 1, 3).bit_length()
        x = numbers.astype(np.uint64)
        # Each round permutes the numbers of that width. Whatever lands past the limit goes again.
        for key in self.bits(question, np.arange(4)):
            x = (x * np.uint64(0xBF58476D1CE4E5B9) + key) & np.uint64((1 << width) - 1)
            x ^= x >> np.uint64(width // 2)
        result = x.astype(np.int64)
        if (past := result >= limit).any():
            result[past] = self.shuffled(question, result[past], limit)
        return result

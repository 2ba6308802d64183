"""About how many distinct devices and locations an exchange has sent, in 64 bytes that hold no key.

It is a MinHash sketch: keys are spread over buckets, and each bucket keeps the least 16-bit hash of its keys. The more
keys, the smaller these are. The estimate is within about 25% up to a million keys, whatever their order.
"""

from collections.abc import Iterable

import numpy as np

from geosim.scoring.arrays import Column, Keys

_BUCKETS = 16
_EMPTY = 2**16 - 1
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def of_rows(number: Column, is_location: Column, keys: Keys, sketches: int) -> list[bytes]:
    """Builds `sketches` sketches. For each key, `number` says which it goes to, and `is_location` which half."""
    mixed = ((keys ^ keys >> np.uint64(32)) * _MIXER >> np.uint64(44)).view(np.int64)
    least = np.full((sketches, 2 * _BUCKETS), _EMPTY, np.int64)
    np.minimum.at(least.ravel(), (number * 2 + is_location) * _BUCKETS + mixed % _BUCKETS, mixed // _BUCKETS)
    return [sketch.tobytes() for sketch in least.astype("<u2")]


def merged(sketches: Iterable[bytes]) -> bytes:
    least: Column = np.frombuffer(b"".join(sketches), "<u2").reshape(-1, 2 * _BUCKETS).min(axis=0)
    return least.tobytes()


def estimate(sketch: bytes) -> tuple[float, float]:
    """The numbers of devices and of locations, by maximum likelihood: a bucket's least hash is about exponential."""
    least = np.frombuffer(sketch, "<u2").reshape(2, _BUCKETS)
    devices, locations = _BUCKETS * (least < _EMPTY).sum(axis=1) / ((least + 0.5) / _EMPTY).sum(axis=1)
    return float(devices), float(locations)

import numpy as np
import pytest

from geosim.streams.store import sketches


def sketch(keys):
    return sketches.of_rows(np.zeros(len(keys), np.int64), np.zeros(len(keys), np.bool_), keys, 1)[0]


@pytest.mark.parametrize("count", [1, 5, 300, 50_000])
def test_distinct_keys_are_counted_roughly_however_they_are_repeated_and_split(count):
    chance, estimates = np.random.default_rng(0), []
    for _ in range(20):
        keys = chance.integers(2**64, size=count, dtype=np.uint64)
        assert sketches.merged([sketch(keys[::2]), sketch(keys[1::2].repeat(3))]) == sketch(keys)
        estimates.append(sketches.estimate(sketch(keys)))
    assert np.mean(estimates, axis=0).tolist() == pytest.approx([count, 0], rel=0.2)

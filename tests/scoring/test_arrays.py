import numpy as np
import pytest

from scoring.arrays import order, portions


@pytest.mark.parametrize("seed", range(12))
def test_order_is_a_stable_lexsort(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(200, 5000))
    wide = rng.integers(0, 2**64, 300, np.uint64)
    pools = {
        "wide": wide,
        "differing only in low bits": np.concatenate([wide[:3] >> 8 << 8 | np.uint64(low) for low in range(9)]),
        "extremes": np.array([0, 1, 2**63, 2**64 - 1], np.uint64),
        "narrow": np.arange(250_000, 250_120, dtype=np.int32),
        "constant": np.array([7]),
    }
    columns = [rng.choice(pools[name], rows) for name in rng.choice(list(pools), rng.integers(1, 5))]
    assert order(*columns).tolist() == np.lexsort(columns[::-1]).tolist()


def test_an_item_over_the_limit_gets_a_portion_to_itself():
    assert list(portions(np.array([2, 3, 9, 0, 5, 1]), 5)) == [slice(0, 2), slice(2, 3), slice(3, 5), slice(5, 6)]

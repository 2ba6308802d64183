from collections import Counter

import numpy as np
import pytest

from geosim.scoring.arrays import order, portions
from geosim.scoring.visits import Visits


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


@pytest.mark.parametrize("seed", range(12))
def test_folding_sorts_and_sums_whatever_the_keys_have_in_common(seed):
    rng = np.random.default_rng(seed)
    wide = rng.integers(0, 2**64, 200, np.uint64)
    pools = [wide, np.concatenate([wide[:9] >> 8 << 8 | np.uint64(low) for low in range(9)]), wide[:1], wide % 50]
    key, other = (rng.choice(pools[rng.integers(4)], 5000) for _ in range(2))
    slot = rng.choice(np.array([240_000, 240_001, 240_090, 0, 2**31 - 1][: rng.integers(1, 6)], np.int32), 5000)
    expected = Counter(zip(key.tolist(), other.tolist(), slot.tolist(), strict=True))
    folded = Visits(key, other, slot, np.ones(5000, np.int64)).folded()
    rows = zip(*(column.tolist() for column in folded.columns), strict=True)
    assert list(rows) == [(*triple, count) for triple, count in sorted(expected.items())]

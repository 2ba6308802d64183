import numpy as np
import pytest

from geosim.scoring.ranking import rank


@pytest.mark.parametrize("step", [0.25, 1e-9])
@pytest.mark.parametrize("pairs", [40, 4000])
def test_lists_are_those_of_a_plain_sort_however_close_the_strengths(step, pairs):
    random = np.random.default_rng(pairs)
    seed, device = np.sort(random.integers(0, 5, pairs)), np.arange(pairs, dtype=np.uint64)
    strength, freq_min = (3 + step * random.integers(0, 6, pairs)).round(10), random.integers(1, 4, pairs)

    ranking = rank(6, seed, device, strength, freq_min, np.ones(pairs, np.int64), 3)

    for number in range(6):
        best = sorted(np.flatnonzero(seed == number), key=lambda row: (-strength[row], -freq_min[row], row))
        assert ranking.device[ranking.seed == number].tolist() == best[:3]
        assert ranking.tied[number] == sum(strength[row] == strength[best[2]] for row in best[3:])

"""Table 2 of Provost, Martens and Murray (2015): x = [3, 2, 0], y = [2, 0, 1], w = [1.3, 1.7, 2]."""

import pyarrow as pa
import pytest

import geosim

WORKED = {
    "count": 1,
    "bool": 1,
    "count_w": 1.3,
    "freq_min": 2,
    "freq_max": 3,
    "freq_avg": 2.5,
    "freq_min_w": 2.6,
    "freq_max_w": 3.9,
    "freq_avg_w": 3.25,
    "cosine": 0.74,
    "cosine_w": 0.60,
    "jaccard": 0.33,
    "jaccard_w": 0.26,
    "jaccard_freq": 0.67,
    "jaccard_freq_w": 0.67,
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    # 100 devices, with 5, 2 and 1 at the three locations, give the example's weights.
    rows = [("x", "one", 3), ("x", "two", 2), ("y", "one", 2), ("y", "three", 1), ("d0", "two", 1)]
    rows += [(f"d{number}", "one" if number <= 3 else "elsewhere", 1) for number in range(1, 98)]
    with geosim.open(tmp_path_factory.mktemp("store")) as store:
        store.ingest(pa.table(list(zip(*rows, strict=True)), ["device_id", "place", "count"]))
        yield store


@pytest.mark.parametrize(("metric", "value"), WORKED.items())
def test_the_papers_value(store, metric, value):
    strengths = {one.device: one.strength for one in store.neighbours("x", metric).neighbours}
    assert strengths[store.key("y")] == pytest.approx(value, abs=0.005)

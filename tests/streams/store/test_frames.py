import numpy as np
import pytest

from geosim.streams.model.frames import first_keys, shard_of


@pytest.mark.parametrize("shards", [1, 3, 7, 8, 1000, 1024])
def test_reads_split_keys_exactly_where_writes_do(shards):
    firsts = first_keys(shards)

    assert shard_of(firsts, shards).tolist() == list(range(shards))
    assert shard_of(firsts - np.uint64(1), shards).tolist() == [shards - 1, *range(shards - 1)]

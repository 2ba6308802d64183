"""Scoring any number of seeds a batch at a time, so that the memory that it takes stays bounded."""

from collections.abc import AsyncIterator
from typing import NamedTuple

import numpy as np

from geosim.scoring import reach
from geosim.scoring.arrays import Ints, Keys
from geosim.scoring.network import TooLargeError
from geosim.scoring.ranking import Ranking
from geosim.streams.runtime.tasks import yield_to_loop
from geosim.streams.store.graph import ShardedGraph

FIRST_BATCH, LARGEST_BATCH = 128, 25_000
ROWS_AT_ONCE = 1_000_000
"""Rows read from the store, and entries made from them."""


class Batch(NamedTuple):
    seeds: Keys
    lists: Ranking
    visits: Ints
    """Of each seed, in the window."""


async def batches(graph: ShardedGraph, seeds: Keys, how: reach.Reach, most: int) -> AsyncIterator[Batch]:
    """Stops with `TooLargeError` as soon as the lists have over `most` entries.

    Keys are random, so each batch is a fair sample that tells how many seeds the next can take.
    """
    start, size, entries = 0, FIRST_BATCH, 0
    while start < len(seeds):
        some, read_before = seeds[start : start + size], graph.rows_read
        lists, profiles = await reach.lists(graph, some, how)
        if (entries := entries + len(lists.device)) > most:
            raise TooLargeError(most)
        visits = np.bincount(some.searchsorted(profiles.key), profiles.count, len(some)).astype(np.int64)
        yield Batch(some, lists, visits)
        start += size
        rows = graph.rows_read - read_before + len(lists.device) * (how.query.top if how.decay else 1)
        size = max(1, min(size * 32, size * ROWS_AT_ONCE // (rows + 1), LARGEST_BATCH))
        if start < len(seeds):
            await yield_to_loop()

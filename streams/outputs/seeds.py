"""Who a campaign's seeds are: those listed, and those that its rules find in the window."""

from collections.abc import Sequence

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among, distinct
from geosim.streams.model.keys import parse_keys
from geosim.streams.model.plan import Plan
from geosim.streams.store.graph import ShardedGraph


async def seeds_of(
    graph: ShardedGraph, plan: Plan, listed: Keys, now_ms: int, partitions: Sequence[int] | None = None
) -> Keys:
    """Sorted. With `partitions`, seeds in others may be missing."""
    if plan.has_expired(now_ms):
        return NO_KEYS
    found = [NO_KEYS]
    if plan.publishers:
        found.append(await graph.seen_on(distinct(parse_keys(plan.publishers)), partitions))
    if plan.places:
        found.append(await graph.seen_at(distinct(parse_keys(plan.places))))
    by_rule = np.concatenate(found)
    return distinct(np.concatenate([listed, by_rule[~among(by_rule, graph.over_limit)]]))

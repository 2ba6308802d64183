"""Who a campaign's seeds are: those listed, and those that its rules find in the window."""

from collections.abc import Sequence

import numpy as np

from scoring.arrays import NO_KEYS, Keys, among, distinct
from streams.campaigns.plan import Plan
from streams.neighbours.graph import ShardedGraph
from streams.wall.keys import parse_keys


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

"""Scoring any number of seeds for one call, a batch at a time, so that its memory stays bounded."""

from collections.abc import AsyncIterator
from typing import NamedTuple

import numpy as np

from geosim.scoring import audience, reach
from geosim.scoring.arrays import Floats, Ints, Keys, among, distinct
from geosim.scoring.audience import NOBODY, Audience
from geosim.scoring.network import MOST_ENTRIES, TooLargeError
from geosim.scoring.ranking import Ranking
from geosim.streams.model.plan import Plan
from geosim.streams.outputs.seeds import seeds_of
from geosim.streams.runtime.tasks import yield_to_loop
from geosim.streams.service.node import Node
from geosim.streams.store.graph import ShardedGraph

FIRST_BATCH, LARGEST_BATCH = 128, 25_000
ROWS_AT_ONCE = 1_000_000
"""Rows read from the store, and entries made from them."""


class Batch(NamedTuple):
    seeds: Keys
    lists: Ranking
    visits: Ints
    """Of each seed, in the window."""


class Scored(NamedTuple):
    """A campaign, scored from scratch."""

    seeds: Keys
    seen: Keys
    best: Floats
    """Each seed's strongest link, or -1."""
    audience: Audience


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


async def score(node: Node, campaign: str, plan: Plan | None = None, listed: Keys | None = None) -> Scored:
    """As the campaign stands, or with another plan or list."""
    graph, control = await node.graph(), node.control
    plan = plan or control.plan(campaign)
    seeds = await seeds_of(graph, plan, control.seeds(campaign) if listed is None else listed, node.clock())
    members, seen, best = NOBODY, [seeds[:0]], [np.empty(0)]
    async for batch in batches(graph, seeds, plan.reach(control.model), MOST_ENTRIES):
        found = audience.union(batch.seeds, batch.lists, control.withheld(campaign), include_seeds=plan.include_seeds)
        members = members.joined(found)
        seen.append(batch.seeds[batch.visits > 0])
        best.append(batch.lists.strongest)
    members = members if plan.include_seeds else members.without(seeds)
    return Scored(seeds, np.concatenate(seen), np.concatenate(best), members)


async def whole_lists(node: Node, campaign: str, most: int) -> Batch:
    graph, control, plan = await node.graph(), node.control, node.control.plan(campaign)
    seeds = await seeds_of(graph, plan, control.seeds(campaign), node.clock())
    parts = [batch async for batch in batches(graph, seeds, plan.reach(control.model), most)]
    visits = np.concatenate([np.empty(0, np.int64), *(part.visits for part in parts)])
    return Batch(seeds, Ranking.join([part.lists for part in parts]), visits)


async def has_member(node: Node, graph: ShardedGraph, campaign: str, devices: Keys) -> bool:
    """Whether any of a few devices is in the audience. Only the seeds that could list them are scored."""
    control, plan = node.control, node.control.plan(campaign)
    seeds = await seeds_of(graph, plan, control.seeds(campaign), node.clock())
    devices = devices[~among(devices, control.withheld(campaign))]
    is_seed = among(devices, seeds)
    if plan.include_seeds and is_seed.any():
        return True
    devices = devices[~is_seed]
    locations = distinct((await graph.profiles(devices, "any")).other)
    if plan.hops == 1 or not len(locations):
        seeds = seeds[among(seeds, distinct((await graph.visitors(locations, "any")).other))]
    async for batch in batches(
        graph, seeds[~among(seeds, control.withheld(campaign))], plan.reach(control.model), 2**62
    ):
        if among(batch.lists.device, devices).any():
            return True
    return False

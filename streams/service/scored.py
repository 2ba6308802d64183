"""A campaign scored from scratch, for one call."""

from typing import NamedTuple

import numpy as np

from geosim.scoring import audience
from geosim.scoring.arrays import Floats, Keys, among, distinct
from geosim.scoring.audience import NOBODY, Audience
from geosim.scoring.households.members import Members
from geosim.scoring.network import MOST_ENTRIES
from geosim.scoring.ranking import Ranking
from geosim.streams.model.limits import MOST_SEEDS
from geosim.streams.outputs.batches import Batch, batches
from geosim.streams.outputs.seeds import seeds_of
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.campaign_log import CampaignState
from geosim.streams.service.node import Node
from geosim.streams.store.graph import ShardedGraph


class Scored(NamedTuple):
    """A campaign, scored from scratch."""

    seeds: Keys
    seen: Keys
    best: Floats
    """Each seed's strongest link, or -1."""
    audience: Audience


async def score(node: Node, state: CampaignState) -> Scored:
    graph, control, plan = await node.graph(), node.control, state.plan
    seeds = await seeds_of(graph, plan, state.seeds, node.clock())
    if len(seeds) > MOST_SEEDS:
        raise GeosimError(f"That makes {len(seeds):,} seeds, and the limit for a campaign is {MOST_SEEDS:,}.")
    members, seen, best = NOBODY, [seeds[:0]], [np.empty(0)]
    async for batch in batches(graph, seeds, plan.reach(control.model), MOST_ENTRIES):
        found = audience.union(batch.seeds, batch.lists, control.withheld(state.name), include_seeds=plan.include_seeds)
        members = members.joined(found)
        seen.append(batch.seeds[batch.visits > 0])
        best.append(batch.lists.strongest)
    members = members if plan.include_seeds else members.without(seeds)
    return Scored(seeds, np.concatenate(seen), np.concatenate(best), members.without(state.excluded))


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
    devices = devices[~among(devices, control.withheld(campaign)) & ~among(devices, control.excluded(campaign))]
    is_seed = among(devices, seeds)
    if plan.include_seeds and is_seed.any():
        return True
    devices = devices[~is_seed]
    locations = distinct((await graph.profiles(devices, "any")).other)
    if plan.households:
        seeds = seeds[among(seeds, (await Members.of(graph, devices)).device)]
    elif plan.hops == 1 or not len(locations):
        seeds = seeds[among(seeds, distinct((await graph.visitors(locations, "any")).other))]
    async for batch in batches(
        graph, seeds[~among(seeds, control.withheld(campaign))], plan.reach(control.model), 2**62
    ):
        if among(batch.lists.device, devices).any():
            return True
    return False

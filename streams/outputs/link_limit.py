"""Whether a campaign has outgrown its limits, as a rule or the seeds topic can make it do with no call to refuse."""

import math
from enum import Enum, auto

from geosim.scoring.arrays import Keys
from geosim.scoring.network import MOST_ENTRIES, TooLargeError
from geosim.scoring.reach import Reach
from geosim.streams.model.limits import MOST_SEEDS
from geosim.streams.outputs.batches import batches
from geosim.streams.outputs.seeds import seeds_of
from geosim.streams.store.control import Control
from geosim.streams.store.graph import ShardedGraph

_FULL_LISTS = 400
"""A sample is so large that this many full lists would put it at the limit. Its error there is then under 5%."""
_MARGIN = 1.1
"""For that error, so that a campaign which a call has accepted is not paused."""


class Growth(Enum):
    WITHIN = auto()
    OVER = auto()
    FAR_OVER = auto()


async def growth(graph: ShardedGraph, seeds: Keys, reach: Reach, share: float = 1) -> Growth:
    """`seeds` are about this `share` of the campaign's. Keys are random, so the first ones are a fair sample."""
    # Chance puts more seeds in some partitions, by about the root of their number.
    all_seeds = max(0, len(seeds) - 3 * math.sqrt(len(seeds) * (1 - share))) / share
    ratio, most_links = all_seeds / MOST_SEEDS, all_seeds * reach.query.top
    if ratio <= _MARGIN and most_links > MOST_ENTRIES:
        sample = seeds[: math.ceil(_FULL_LISTS * most_links / MOST_ENTRIES)]
        allowed = MOST_ENTRIES * len(sample) / all_seeds
        try:
            links = sum([len(one.lists.device) async for one in batches(graph, sample, reach, int(allowed * _MARGIN))])
        except TooLargeError:
            return Growth.FAR_OVER
        ratio = max(ratio, links / allowed)
    return Growth.WITHIN if ratio <= 1 else Growth.OVER if ratio <= _MARGIN else Growth.FAR_OVER


def notice(campaign: str, *, paused: bool) -> str:
    outcome = "Its lists and its audience are withdrawn until it fits" if paused else "It cannot be shown or exported"
    return (
        f"The campaign {campaign} has outgrown the limit of {MOST_ENTRIES:,} links or {MOST_SEEDS:,} seeds. "
        f"{outcome}: lower its top, or give it fewer seeds or rules."
    )


async def notices(graph: ShardedGraph, control: Control, now_ms: int) -> list[str]:
    """For a store, which publishes no lists that would show this."""
    found = []
    for name in control.campaigns:
        plan, listed = control.plan(name), control.seeds(name)
        reach, most_seeds = plan.reach(control.model), len(listed) + graph.devices * plan.has_rules
        if most_seeds > MOST_SEEDS or most_seeds * reach.query.top > MOST_ENTRIES:  # Else a rule's scan is spared.
            seeds = await seeds_of(graph, plan, listed, now_ms)
            found += [notice(name, paused=False)] * (await growth(graph, seeds, reach) is not Growth.WITHIN)
    return found

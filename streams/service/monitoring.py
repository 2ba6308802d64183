"""Answers the calls that the dashboard watches with."""

import numpy as np

from geosim.scoring import reach
from geosim.scoring.arrays import among
from geosim.streams.model.answers import Update
from geosim.streams.model.keys import key_texts, parse_keys
from geosim.streams.model.monitoring_answers import RECENT, LinkedSeed, Overview, RecentUpdate
from geosim.streams.model.settings import window_text
from geosim.streams.outputs.seeds import seeds_of
from geosim.streams.service.campaign_names import existing
from geosim.streams.service.node import Node

NEIGHBOURS_SHOWN = 3
SEEDS_TRIED, SEEDS_SHOWN = 500, 24


async def overview(node: Node) -> Overview:
    control, settings = node.control, node.settings
    return Overview(
        workers=sorted(await node.vitals(everyone=True), key=lambda one: one.worker),
        now=node.clock(),
        partitions=settings.partitions,
        window=window_text(settings.window),
        max_location_devices=settings.limits.location_devices,
        max_device_locations=settings.limits.device_locations,
        campaigns=len(control.campaigns),
        seeds=sum(len(control.seeds(campaign)) for campaign in control.campaigns),
        forgotten=len(control.erasures.forgotten),
        retracted=len(control.erasures.retracted),
    )


async def recent(node: Node) -> list[RecentUpdate]:
    """Newest first. An update may be older than an erasure, so one that names an erased device is left out."""
    updates = sorted(await node.last_updates(), key=_age_then_weakness)
    found = []
    for update in updates:
        strongest = update.neighbours[:NEIGHBOURS_SHOWN]
        named = parse_keys([update.seed, *(one.device for one in strongest)])
        if not among(named, node.control.erasures.forgotten).any():
            size = len(update.neighbours)
            found.append(RecentUpdate(update.campaign, update.seed, update.metric, update.as_of, size, strongest))
    return found[:RECENT]


def _age_then_weakness(update: Update) -> tuple[int, float]:
    return -update.as_of, -update.neighbours[0].strength if update.neighbours else 0


async def linked_seeds(node: Node, campaign: str) -> list[LinkedSeed]:
    campaign = existing(node, campaign)
    graph, control, plan = await node.graph(), node.control, node.control.plan(campaign)
    seeds = (await seeds_of(graph, plan, control.seeds(campaign), node.clock()))[:SEEDS_TRIED]
    if not len(seeds):
        return []
    lists, _ = await reach.lists(graph, seeds, plan.reach(control.model))
    best = (-np.bincount(lists.seed, lists.strength, len(seeds))).argsort(kind="stable")[:SEEDS_SHOWN]
    return list(map(LinkedSeed, key_texts(seeds[best]), lists.sizes[best].tolist()))

"""Regrouping some devices, with the ids that they and their housemates hold on any worker."""

from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Keys, among, distinct
from geosim.scoring.households.ids import Cipher, Households, Moves, carry_ids
from geosim.scoring.households.nearby import Explorer
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.store.households import HouseholdRead, HouseholdReader


class Regrouped(NamedTuple):
    members: Households
    """The whole households of the devices that were asked for."""
    moves: Moves
    alone: Keys
    """The members that are alone in their household."""


async def regroup(
    graph: ShardedGraph, read_all: HouseholdReader, devices: Keys, cipher: Cipher, now_ms: int
) -> Regrouped:
    explorer = Explorer(graph)
    found = await explorer.groups(devices)
    members, alone = found.device, found.device[np.bincount(found.group)[found.group] == 1]
    known = await read_all(HouseholdRead(devices=members))
    if len(known.device):
        # Which part of a household keeps its id depends on the groups of all who hold it.
        known = await read_all(HouseholdRead(households=distinct(known.household)))
        if not among(known.device, members).all():
            found = await explorer.groups(distinct(np.concatenate([members, known.device])))
    table, moves = carry_ids(found, known, cipher, now_ms)
    table = table.of(members)
    return Regrouped(table._replace(kind=await graph.kinds(table.device)), moves.of(members), alone)

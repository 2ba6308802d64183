"""Answers users' calls, in the same way on an embedded store and on any worker of a cluster."""

from collections.abc import Sequence

import numpy as np

from scoring.arrays import Keys, among, distinct
from scoring.network import neighbours
from streams import answers, calls, forgetting
from streams.checks import checked_campaign, checked_ids, checked_query
from streams.control import Campaign, Entry, Seed
from streams.lists import packed_lists
from streams.node import Node
from streams.wall.ids import canonical_device
from streams.wall.keys import key_text, parse_key


async def answer(node: Node, call: calls.Call) -> object:
    match call:
        case calls.GetStatus():
            return await node.status()
        case calls.GetKeys():
            return list(map(key_text, _keys(node, call.ids).tolist()))
        case calls.GetNeighbours():
            return await neighbour_lists(node, call)
        case calls.AddSeeds():
            return await _add_seeds(node, call)
        case calls.Forget():
            return await forgetting.forget(node, call.ids)
        case calls.GetHeld():
            return await forgetting.held(node, call.id)
        case calls.GetErasures():
            return answers.ErasureList(node.settings.secret, node.control.erasure_blocks())
        case calls.InheritErasures():
            return await forgetting.inherit(node, call.erasures)
    raise NotImplementedError(type(call))


def _keys(node: Node, ids: Sequence[str]) -> Keys:
    return node.secret.devices.keys(checked_ids(ids))


async def neighbour_lists(node: Node, call: calls.GetNeighbours) -> list[answers.Neighbours]:
    query = checked_query(call.metric, call.timing, call.top)
    asked = [*(_keys(node, call.ids).tolist() if call.ids else []), *map(parse_key, call.keys)]
    seeds = distinct(np.array(asked, np.uint64))
    ranking, _ = await neighbours(await node.graph(), seeds, query)
    lists = dict(zip(seeds.tolist(), packed_lists(ranking, query.metric), strict=True))
    return [answers.Neighbours(key_text(key), query.metric, lists[key].tied, lists[key].entries()) for key in asked]


async def _add_seeds(node: Node, call: calls.AddSeeds) -> answers.SeedReceipt:
    name, control, now = checked_campaign(call.campaign), node.control, node.clock()
    old = control.query(name)
    query = checked_query(
        call.metric or old.metric, call.timing or old.timing, old.top if call.top is None else call.top
    )
    usable = [device for device in map(canonical_device, call.ids) if device is not None]
    keys = distinct(node.secret.devices.keys(usable))
    # This read comes first, so that a call that fails with it has changed nothing.
    seen = among(keys, (await (await node.graph()).profiles(keys, "any")).key)

    entries: list[Entry] = [Campaign(name, query, version=(now, 0))]
    entries += [Seed(name, key_text(key), active=True, version=(now, 0)) for key in keys.tolist()]
    await node.write([control.winning(entry) for entry in entries])
    return answers.SeedReceipt(
        name,
        *query,
        read=len(call.ids),
        invalid=len(call.ids) - len(usable),
        duplicate=len(usable) - len(keys),
        seen=int(seen.sum()),
        seeds=len(control.seeds(name)),
    )

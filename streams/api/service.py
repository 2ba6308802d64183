"""Answers users' calls, in the same way on an embedded store and on any worker of a cluster."""

from collections.abc import Sequence

import numpy as np

from scoring.arrays import Keys, distinct
from scoring.explain import explain
from scoring.network import MOST_ENTRIES, TooLargeError, neighbours
from streams.api import answers, calls, forgetting
from streams.api.checks import checked_ids, checked_model, checked_query
from streams.api.node import Node
from streams.campaigns import exporting, managing, measuring, uploading
from streams.campaigns.answers import Explanation, SharedLocation
from streams.control.state import Model
from streams.errors import GeosimError
from streams.monitoring import views as monitoring
from streams.neighbours.lists import packed_lists
from streams.wall.keys import key_text, key_texts, parse_key


async def answer(node: Node, call: calls.Call) -> object:
    try:
        return await _answer(node, call)
    except TooLargeError:
        raise GeosimError(f"That makes more than {MOST_ENTRIES:,} links: use fewer seeds, or a lower top.") from None


async def _answer(node: Node, call: calls.Call) -> object:
    match call:
        case calls.GetStatus():
            return await node.status()
        case calls.GetKeys():
            return key_texts(_keys(node, call.ids))
        case calls.GetNeighbours():
            return await neighbour_lists(node, call)
        case calls.Explain():
            return await _explain(node, call)
        case calls.UseModel():
            await node.write([node.control.winning(Model(checked_model(call.weights), version=(node.clock(), 0)))])
            return node.control.model
        case calls.ListCampaigns():
            return [managing.summary(node, campaign) for campaign in node.control.campaigns]
        case calls.SeedCampaign():
            return await managing.seed(node, call)
        case calls.UploadSeeds():
            return await uploading.upload(node, call)
        case calls.GetLinkedSeeds():
            return await monitoring.linked_seeds(node, call.campaign)
        case calls.UnseedCampaign():
            return await managing.unseed(node, call)
        case calls.DeleteCampaign():
            return await managing.delete(node, call)
        case calls.ShowCampaign():
            return await managing.show(node, call)
        case calls.GetAudience():
            return await managing.members(node, call)
        case calls.ExportAudience():
            found = await managing.members(node, calls.GetAudience(call.campaign, min_size=call.min_size))
            return exporting.csv_text(found.members)
        case calls.HoldOut():
            return await measuring.hold_out(node, call)
        case calls.Measure():
            return await measuring.measure(node, call)
        case calls.GetPlaces():
            from streams.places.live import places

            return await places(node, call)
        case calls.Forget():
            return await forgetting.forget(node, call.ids)
        case calls.GetHeld():
            return await forgetting.held(node, call.id)
        case calls.GetErasures():
            return answers.ErasureList(node.settings.secret, node.control.erasure_blocks())
        case calls.InheritErasures():
            return await forgetting.inherit(node, call.erasures)
        case calls.GetOverview():
            return await monitoring.overview(node)
        case calls.GetUpdates():
            return await monitoring.recent(node)
        case calls.GetAudit():
            return node.audit.latest()
    raise NotImplementedError(type(call))


def _keys(node: Node, ids: Sequence[str]) -> Keys:
    return node.secret.devices.keys(checked_ids(ids))


async def neighbour_lists(node: Node, call: calls.GetNeighbours) -> list[answers.Neighbours]:
    query = checked_query(call.metric, call.timing, call.top)._replace(model=node.control.model)
    asked = _devices(node, call)
    seeds = distinct(np.array(asked, np.uint64))
    ranking, _ = await neighbours(await node.graph(), seeds, query, MOST_ENTRIES)
    lists = dict(zip(seeds.tolist(), packed_lists(ranking, query.metric), strict=True))
    return [answers.Neighbours(key_text(key), query.metric, lists[key].tied, lists[key].entries()) for key in asked]


async def _explain(node: Node, call: calls.Explain) -> Explanation:
    query = checked_query(call.metric, call.timing, 0)._replace(model=node.control.model)
    if len(pair := _devices(node, call)) != 2:
        raise GeosimError("A link is between two devices: give two ids or keys.")
    strength, reasons = await explain(await node.graph(), np.array(pair[:1], np.uint64), pair[1], query)
    locations = [
        SharedLocation(key_text(reason.location), None if query.timing == "any" else reason.period, *reason[2:])
        for reason in reasons
    ]
    return Explanation(key_text(pair[0]), key_text(pair[1]), query.metric, query.timing, strength, locations)


def _devices(node: Node, call: calls.GetNeighbours | calls.Explain) -> list[int]:
    """Keys need no secret, so a store that was opened without its own can still answer for them."""
    return [*(_keys(node, call.ids).tolist() if call.ids else []), *map(parse_key, call.keys)]

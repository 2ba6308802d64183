"""Answers users' calls, in the same way on an embedded store and on any worker of a cluster."""

from collections.abc import Sequence

import numpy as np

from geosim.scoring.arrays import Keys
from geosim.scoring.explain import explain
from geosim.scoring.network import TooLargeError
from geosim.scoring.reach import Reach
from geosim.streams.model import answers, calls
from geosim.streams.model.campaign_answers import Explanation, SharedLocation
from geosim.streams.model.entries import Model
from geosim.streams.model.keys import key_text, key_texts, parse_key
from geosim.streams.model.limits import MOST_LOOK_UPS, MOST_NEIGHBOURS
from geosim.streams.outputs.batches import batches
from geosim.streams.outputs.lists import PackedList, packed_lists
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service import campaign_changes, campaigns, forgetting, households, measuring, monitoring, uploading
from geosim.streams.service.checks import checked_ids, checked_model, checked_query, require_few_ids
from geosim.streams.service.node import Node


async def answer(node: Node, call: calls.Call, role: str = "local") -> object:
    """`role` is the caller's, for the audit log."""
    with node.audit.recording(node, call, role) as answered:
        try:
            require_few_ids(call.id_count)
            answered.answer = await _answer(node, call)
        except TooLargeError as error:
            raise GeosimError(
                f"That makes more than the limit of {error.most:,} links: use fewer devices, or a lower top."
            ) from None
    return answered.answer


async def _answer(node: Node, call: calls.Call) -> object:
    match call:
        case calls.GetStatus():
            return await node.status()
        case calls.GetKeys():
            return key_texts(_keys(node, call.ids))
        case calls.GetNeighbours():
            return await neighbour_lists(node, call)
        case calls.GetGraph():
            from geosim.streams.service.graph_pages import page  # Arrow is slow to import.

            return await page(node, call)
        case calls.Explain():
            return await _explain(node, call)
        case calls.GetHouseholds():
            return await households.members(node, _devices(node, call))
        case calls.GetHouseholdPage():
            return await households.page(node, call.cursor)
        case calls.ExplainHousehold():
            return await households.explain(node, _devices(node, call))
        case calls.GetHouseholdEvents():
            return await node.household_events()
        case calls.UseModel():
            await node.write([node.control.winning(Model(checked_model(call.weights), version=(node.clock(), 0)))])
            return node.control.model
        case calls.ListCampaigns():
            return [campaigns.summary(node, campaign) for campaign in node.control.campaigns]
        case calls.SeedCampaign():
            return await campaign_changes.seed(node, call)
        case calls.UploadSeeds():
            return await uploading.upload(node, call)
        case calls.GetLinkedSeeds():
            return await monitoring.linked_seeds(node, call.campaign)
        case calls.UnseedCampaign():
            return await campaign_changes.unseed(node, call)
        case calls.DeleteCampaign():
            return await campaign_changes.delete(node, call)
        case calls.UndoCampaign():
            return await campaign_changes.undo(node, call)
        case calls.ShowCampaign():
            return await campaigns.show(node, call)
        case calls.GetAudience():
            return await campaigns.members(node, call)
        case calls.ExportAudience():
            from geosim.streams.service.exporting import csv_text

            found = await campaigns.members(node, calls.GetAudience(call.campaign, min_size=call.min_size))
            return csv_text(found.members)
        case calls.HoldOut():
            return await measuring.hold_out(node, call)
        case calls.Measure():
            return await measuring.measure(node, call)
        case calls.UploadMeasurement():
            return await uploading.measure_files(node, call)
        case calls.GetPlaces():
            from geosim.streams.service.places import places

            return await places(node, call)
        case calls.Forget():
            return await forgetting.forget(node, call)
        case calls.ExportDevice():
            return await forgetting.export(node, call)
        case calls.GetErasures():
            return await forgetting.all_erasures(node)
        case calls.GetErasurePage():
            return await forgetting.erasure_page(node, call.after)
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
    if len(call.ids) + len(call.keys) > MOST_LOOK_UPS:
        raise GeosimError(f"The limit for one call is the neighbours of {MOST_LOOK_UPS:,} devices: ask in parts.")
    asked = _devices(node, call)
    seeds, repeats = np.unique(np.array(asked, np.uint64), return_counts=True)
    lists: dict[int, PackedList] = {}
    entries = 0
    async for batch in batches(await node.graph(), seeds, Reach(query), MOST_NEIGHBOURS):
        # A device that is asked for twice is scored once, but answered twice.
        if (entries := entries + int(batch.lists.sizes @ repeats[seeds.searchsorted(batch.seeds)])) > MOST_NEIGHBOURS:
            raise TooLargeError(MOST_NEIGHBOURS)
        lists.update(zip(batch.seeds.tolist(), packed_lists(batch.lists, query.metric), strict=True))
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


def _devices(
    node: Node, call: calls.GetNeighbours | calls.Explain | calls.GetHouseholds | calls.ExplainHousehold
) -> list[int]:
    """Keys need no secret, so a store that was opened without its own can still answer for them."""
    return [*(_keys(node, call.ids).tolist() if call.ids else []), *map(parse_key, call.keys)]

"""Listing households, and explaining a membership."""

from collections.abc import Sequence

import numpy as np

from geosim.scoring.arrays import among, distinct
from geosim.scoring.households.ids import Households
from geosim.scoring.households.locations import FULL_WEIGHT
from geosim.scoring.households.nearby import Explorer, Neighbourhood
from geosim.scoring.kinds import KIND_LABELS
from geosim.scoring.slots import SLOT_MS, UNDATED
from geosim.streams.model.household_answers import (
    HomeLocation,
    HouseholdExplanation,
    HouseholdLink,
    HouseholdMember,
    HouseholdPage,
)
from geosim.streams.model.keys import is_key, key_text, key_texts, parse_key
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.node import Node
from geosim.streams.store.households import HouseholdRead

PAGE_DEVICES = 50_000


async def page(node: Node, cursor: str) -> HouseholdPage:
    """Everyone, in order of key."""
    if cursor and not is_key(cursor):
        raise GeosimError("The cursor must be the `next` of an earlier page.")
    rows = await node.households(HouseholdRead(first=parse_key(cursor) if cursor else 0, most=PAGE_DEVICES + 1))
    following = key_text(rows.device[PAGE_DEVICES]) if len(rows.device) > PAGE_DEVICES else None
    return HouseholdPage(_members(node, rows.take(slice(PAGE_DEVICES))), following)


async def members(node: Node, devices: Sequence[int]) -> list[HouseholdMember]:
    """One for each device, in their order."""
    keys = np.array(devices, np.uint64)
    rows = await node.households(HouseholdRead(devices=distinct(keys)))
    found = {member.device: member for member in _members(node, rows)}
    return [found.get(key) or HouseholdMember(key, None, None) for key in key_texts(keys)]


def _members(node: Node, rows: Households) -> list[HouseholdMember]:
    rows = rows.take(~among(rows.device, node.control.erasures.forgotten))  # Their tombstones may be yet to come.
    kinds = map(KIND_LABELS.__getitem__, rows.kind.tolist())
    return list(map(HouseholdMember, key_texts(rows.device), key_texts(rows.household), kinds))


async def explain(node: Node, devices: Sequence[int]) -> HouseholdExplanation:
    if len(devices) != 1:
        raise GeosimError("A membership is of one device: give one id or key.")
    [member] = await members(node, devices)
    around = await Explorer(await node.graph()).explore(np.array(devices, np.uint64))
    if not len(around.groups.device):
        return HouseholdExplanation(member.device, member.household, "It is not in the window.", [], [], [])
    place = int(around.stays.keys.searchsorted(np.uint64(devices[0])))
    locations, links = _locations(around, place), [] if around.chained[place] else _links(around)
    if around.chained[place]:
        reason = "Its links run through a chain of homes, so it is with those that have the same main location."
    elif links:
        reason = "Each link joins a device to a host that lives at the same locations at the same time."
    elif locations:
        reason = "It is alone: no other device lives at its locations for enough of its time."
    else:
        reason = "It is alone: it roams, or was seen only at crowded locations or briefly at ones of its own."
    housemates = key_texts(around.groups.device)
    return HouseholdExplanation(member.device, member.household, reason, housemates, locations, links)


def _locations(around: Neighbourhood, place: int) -> list[HomeLocation]:
    """The largest share first."""
    found = [
        HomeLocation(
            location=key_text(around.homes.location[stay["location"]]),
            weight=round(int(around.homes.weight[stay["location"]]) / FULL_WEIGHT, 3),
            share=round(float(stay["share"]), 3),
            first=None if stay["first"] == UNDATED else int(stay["first"]) * SLOT_MS,
            last=None if stay["last"] == UNDATED else int(stay["last"]) * SLOT_MS,
        )
        for stay in around.stays.take(np.array([place])).stays
    ]
    return sorted(found, key=lambda one: -one.share)


def _links(around: Neighbourhood) -> list[HouseholdLink]:
    keys, found = around.stays.keys, []
    for device, host, strength in (link for some in around.links for link in zip(*some, strict=True)):
        if around.member[device]:
            own, theirs = ({one.location for one in _locations(around, place)} for place in (device, host))
            shared = sorted(own & theirs)
            found.append(HouseholdLink(key_text(keys[device]), key_text(keys[host]), round(float(strength), 3), shared))
    return found

"""Making, changing, showing and ending campaigns."""

import math
import re
from collections.abc import Sequence

import msgspec
import numpy as np

from geosim.scoring.arrays import Keys, among, distinct
from geosim.scoring.audience import Audience
from geosim.scoring.kinds import KIND_LABELS
from geosim.streams.model import calls, campaign_answers
from geosim.streams.model.campaign_answers import LINES_SHOWN
from geosim.streams.model.entries import Campaign, Entry, Seed
from geosim.streams.model.keys import key_texts
from geosim.streams.model.limits import MOST_MEMBERS
from geosim.streams.model.plan import MOST_RULES, MOST_TOP, MOST_TOP_WITH_HOPS, PRESETS, Plan
from geosim.streams.model.settings import FIXED
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service import holdouts
from geosim.streams.service.checks import checked_campaign, checked_kinds, checked_query, checked_time
from geosim.streams.service.node import Node
from geosim.streams.service.scored import score
from geosim.streams.wall.rules.ids import canonical_device


def existing(node: Node, campaign: str) -> str:
    if campaign not in node.control.campaigns:
        raise GeosimError("There is no such campaign: `geosim campaign list` shows them.")
    return campaign


def usable_keys(node: Node, ids: Sequence[str]) -> Keys:
    return distinct(node.secret.devices.keys(filter(None, map(canonical_device, ids))))


def summary(node: Node, campaign: str) -> campaign_answers.CampaignSummary:
    plan, held = node.control.plan(campaign), node.control.holdout(campaign)
    listed = len(node.control.seeds(campaign))
    return campaign_answers.CampaignSummary(campaign, plan, listed, plan.has_expired(node.clock()), held.holdout)


async def seed(node: Node, call: calls.SeedCampaign) -> campaign_answers.SeedReceipt:
    name, control = checked_campaign(call.campaign), node.control
    replacing = call.replace and bool(call.ids or call.publishers or call.places)
    plan = _changed(node, control.plan(name), call, replacing)
    ids = list(map(canonical_device, call.ids))
    usable = list(filter(None, ids))
    keys = distinct(node.secret.devices.keys(usable))
    if call.ids and (replacing or _are_digests(usable)):
        await _require_a_match(node, keys, usable)
    listed = control.seeds(name)
    removed = listed[~among(listed, keys)] if replacing else listed[:0]
    # Scoring comes first, so that a campaign too large to score is never stored.
    joined = distinct(np.concatenate([listed[~among(listed, removed)], keys]))
    scored = await score(node, name, plan, joined[~among(joined, control.erasures.forgotten)])
    await _write(node, name, Campaign(name, plan, version=(0, 0)), added=keys, removed=removed)

    own = keys if call.ids else scored.seeds
    return campaign_answers.SeedReceipt(
        campaign=name,
        read=len(ids),
        invalid=len(ids) - len(usable),
        invalid_lines=[line for line, device in enumerate(ids, 1) if not device][:LINES_SHOWN],
        duplicate=len(usable) - len(keys),
        seen=int(among(own, scored.seen).sum()),
        linked=int(among(own, scored.seeds[scored.best >= 0]).sum()),
        removed=len(removed),
        seeds=len(scored.seeds),
        audience=len(scored.audience.device),
        plan=plan,
    )


async def unseed(node: Node, call: calls.UnseedCampaign) -> campaign_answers.UnseedReceipt:
    name = existing(node, call.campaign)
    listed = node.control.seeds(name)
    removed = listed[among(listed, usable_keys(node, call.ids))]
    await _write(node, name, node.control.campaign(name), added=listed[:0], removed=removed)
    return campaign_answers.UnseedReceipt(name, len(removed), len(node.control.seeds(name)))


async def delete(node: Node, call: calls.DeleteCampaign) -> campaign_answers.UnseedReceipt:
    name = existing(node, call.campaign)
    listed = node.control.seeds(name)
    await _write(node, name, Campaign(name, deleted=True, version=(0, 0)), added=listed[:0], removed=listed)
    await holdouts.end(node, name)
    return campaign_answers.UnseedReceipt(name, len(listed), 0)


async def show(node: Node, call: calls.ShowCampaign) -> campaign_answers.CampaignReport:
    name = existing(node, call.campaign)
    # Scored with no floor, the preview also shows what a lower one would add.
    plan = node.control.plan(name)
    scored = await score(node, name, msgspec.structs.replace(plan, min_strength=0.0))
    members = scored.audience.at_least(plan.min_strength, always=scored.seeds)
    return campaign_answers.CampaignReport(
        **msgspec.structs.asdict(summary(node, name)),
        seeds=len(scored.seeds),
        seen=len(scored.seen),
        linked=int((scored.best >= plan.min_strength).sum()),
        audience=len(members.device),
        added_reach=_added_reach(node, members, scored.seeds, call.targeted),
        preview=[campaign_answers.Threshold(*point) for point in scored.audience.preview()],
    )


async def members(node: Node, call: calls.GetAudience) -> campaign_answers.Members:
    name = existing(node, call.campaign)
    scored = await score(node, name)
    found = scored.audience
    if len(found.device) < call.min_size:
        raise GeosimError(
            f"The audience has {len(found.device):,} members, and an export needs {call.min_size:,}, as a small one "
            "can single people out: add seeds, widen the campaign, or set --min-size."
        )
    if len(found.device) > MOST_MEMBERS:
        raise GeosimError(
            f"The audience has {len(found.device):,} members, and the limit for an export is {MOST_MEMBERS:,}: raise "
            "the minimum strength, split the campaign, or read the audience topic."
        )
    strongest = (-found.strength).argsort(kind="stable")
    devices, strengths = found.device[strongest], found.strength[strongest].tolist()
    kinds = [KIND_LABELS[kind] for kind in (await (await node.graph()).kinds(devices)).tolist()]
    listed = list(map(campaign_answers.Member, key_texts(devices), strengths, kinds))
    return campaign_answers.Members(name, _added_reach(node, found, scored.seeds, call.targeted), listed)


def _added_reach(node: Node, found: Audience, seeds: Keys, targeted: Sequence[str]) -> int:
    beyond = found.without(seeds)
    return len((beyond.without(usable_keys(node, targeted)) if targeted else beyond).device)


async def _write(node: Node, name: str, campaign: Campaign, *, added: Keys, removed: Keys) -> None:
    version = (node.clock(), 0)
    entries: list[Entry] = [msgspec.structs.replace(campaign, version=version)]
    for active, keys in (True, added), (False, removed):
        entries += [Seed(name, key, active, version=version) for key in key_texts(keys)]
    await node.write([node.control.winning(entry) for entry in entries])


def _changed(node: Node, plan: Plan, call: calls.SeedCampaign, replacing: bool) -> Plan:
    """A preset goes over the old settings, and what the call names goes over both."""
    if call.preset is not None and call.preset not in PRESETS:
        raise GeosimError(f"The preset must be one of {', '.join(PRESETS)}.")
    given = {name: getattr(call, name) for name in Plan.__struct_fields__ if getattr(call, name) not in (None, [])}
    if call.kinds is not None:
        given["kinds"] = checked_kinds(call.kinds)
    if call.expires is not None:
        given["expires"] = None if call.expires == "never" else checked_time("The expiry", call.expires, node.clock())
    for rule, keys in ("publishers", _publisher_keys), ("places", _place_keys):
        kept = () if replacing else getattr(plan, rule)
        given[rule] = tuple(sorted({*kept, *(key_texts(keys(node, given[rule])) if rule in given else ())}))
    plan = msgspec.structs.replace(plan, **(PRESETS.get(call.preset or "", {}) | given))
    if plan.hops not in (1, 2) or not 0 < plan.decay <= 1:
        raise GeosimError("Hops must be 1 or 2, and the decay above 0 and at most 1.")
    if not 0 <= plan.min_strength < math.inf:
        raise GeosimError("The minimum strength must be a number from 0 up.")
    if len(plan.publishers) + len(plan.places) > MOST_RULES:
        raise GeosimError(f"A campaign may have {MOST_RULES:,} publishers and places.")
    checked_query(plan.metric, plan.timing, plan.top)
    if plan.top > MOST_TOP or (plan.hops == 2 and not 0 < plan.top <= MOST_TOP_WITH_HOPS):
        raise GeosimError(
            f"A campaign's top is at most {MOST_TOP:,}, and with two hops from 1 to {MOST_TOP_WITH_HOPS}."
        )
    return plan


def _publisher_keys(node: Node, names: Sequence[str]) -> Keys:
    from geosim.streams.wall.keys.publishers import publisher_keys

    return publisher_keys(node.secret, names)


def _place_keys(node: Node, places: Sequence[str]) -> Keys:
    from geosim.streams.wall.wall import Wall

    keying = {name: value for name, value in node.settings.wall.items() if name in FIXED}
    return Wall(node.secret, WallSettings(**keying)).location_keys(places)


async def _require_a_match(node: Node, keys: Keys, ids: Sequence[str]) -> None:
    if len(await (await node.graph()).profiles(keys, "any")):
        return
    if _are_digests(ids):
        raise GeosimError(
            "These look like MD5, SHA-1 or SHA-256 digests, which cannot match geosim's keys: give the ids themselves."
        )
    raise GeosimError("None of these ids is in the window, so the campaign's list was not replaced.")


def _are_digests(ids: Sequence[str]) -> bool:
    """An MD5 looks like a UUID, but only one in eight has a UUID's version and variant bits."""
    sample = ids[:1000]
    long_hex = sum(bool(re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", text)) for text in sample)
    uuids = [text for text in sample if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text)]
    versioned = sum(text[14] in "12345678" and text[19] in "89ab" for text in uuids)
    random_bits = len(uuids) >= 5 and versioned < len(uuids) / 2
    return long_hex + (len(uuids) if random_bits else 0) > len(sample) / 2

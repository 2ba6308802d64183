"""Showing campaigns and their audiences."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from geosim.scoring.arrays import Keys, distinct
from geosim.scoring.audience import Audience
from geosim.scoring.kinds import KIND_LABELS
from geosim.streams.model import calls, campaign_answers
from geosim.streams.model.keys import key_texts
from geosim.streams.model.limits import MOST_MEMBERS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.campaign_log import CampaignState
from geosim.streams.service.campaign_names import existing
from geosim.streams.service.node import Node
from geosim.streams.service.scored import score
from geosim.streams.wall.rules.ids import canonical_device

PREVIEW_POINTS, MOST_STEPS = 24, 5000


def usable_keys(node: Node, ids: Sequence[str]) -> Keys:
    return distinct(node.secret.devices.keys(filter(None, map(canonical_device, ids))))


def summary(node: Node, campaign: str) -> campaign_answers.CampaignSummary:
    state = CampaignState.read(node.control, campaign)
    return campaign_answers.CampaignSummary(
        campaign=campaign,
        plan=state.plan,
        listed_seeds=len(state.seeds),
        expired=state.plan.has_expired(node.clock()),
        holdout=node.control.holdout(campaign).holdout,
        excluded=len(state.excluded),
        version=state.version,
        can_undo=node.control.campaign(campaign).previous is not None,
    )


async def show(node: Node, call: calls.ShowCampaign) -> campaign_answers.CampaignReport:
    name = existing(node, call.campaign)
    state, about = CampaignState.read(node.control, name), summary(node, name)
    floor = state.plan.min_strength
    # Scored with no floor, the steps also show what a lower one would add.
    scored = await score(node, replace(state, plan=msgspec.structs.replace(state.plan, min_strength=0.0)))
    members, linked = scored.audience.at_least(floor, always=scored.seeds), scored.audience.without(scored.seeds)
    always = len(scored.audience.device) - len(linked.device)

    def thresholds(most: int) -> list[campaign_answers.Threshold]:
        return [campaign_answers.Threshold(strength, size + always) for strength, size in linked.steps(most)]

    return campaign_answers.CampaignReport(
        **msgspec.structs.asdict(about),
        seeds=len(scored.seeds),
        seen=len(scored.seen),
        linked=int((scored.best >= floor).sum()),
        audience=len(members.device),
        added_reach=_added_reach(node, members, scored.seeds, call.targeted),
        preview=thresholds(PREVIEW_POINTS),
        steps=thresholds(MOST_STEPS),
        strengths=len(distinct(linked.strength)),
        members_at_any_strength=always,
    )


async def members(node: Node, call: calls.GetAudience) -> campaign_answers.Members:
    name = existing(node, call.campaign)
    scored = await score(node, CampaignState.read(node.control, name))
    found = scored.audience
    if len(found.device) < call.min_size:
        raise GeosimError(
            f"The audience has {len(found.device):,} members, and an export needs {call.min_size:,}, as a small one "
            "can single people out: add seeds, widen the campaign, or ask for a lower minimum size (min-size)."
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

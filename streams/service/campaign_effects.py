"""What a change would do to a campaign, for a dry run and for receipts."""

import msgspec

from geosim.scoring.arrays import among
from geosim.scoring.network import TooLargeError
from geosim.streams.model import calls
from geosim.streams.model.campaign_answers import Effect, Size
from geosim.streams.model.plan import PRESETS, Plan
from geosim.streams.service.campaign_log import CampaignState, without
from geosim.streams.service.node import Node
from geosim.streams.service.scored import Scored, score


async def effect(node: Node, before: CampaignState, after: CampaignState, scored: Scored | None = None) -> Effect:
    """`scored` is the state after, if that has been scored already."""
    old, new = await _scored_if_possible(node, before), scored or await _scored_if_possible(node, after)
    staying = int(among(old.audience.device, new.audience.device).sum()) if old and new else None
    settings = zip(Plan.__struct_fields__, *map(msgspec.structs.astuple, (before.plan, after.plan)), strict=True)
    return Effect(
        before=_size(before, old),
        after=_size(after, new),
        seeds_added=len(without(after.seeds, before.seeds)),
        seeds_removed=len(without(before.seeds, after.seeds)),
        rules_removed=len({*before.plan.rules} - {*after.plan.rules}),
        members_staying=staying,
        settings={
            name: (was, becomes)
            for name, was, becomes in settings
            if was != becomes and after.exists and name not in ("publishers", "places")
        },
        ends_holdout=not after.exists and node.control.holdout(before.name).holdout is not None,
    )


def carried_over(before: CampaignState, after: CampaignState, call: calls.SeedCampaign) -> list[str]:
    """Each metric has its own scale and ties, so settings that suited the old one can empty the audience."""
    plan, preset = after.plan, PRESETS.get(call.preset or "", {})
    if not before.exists or plan.metric == before.plan.metric:
        return []
    in_force = {
        "min_strength": 0 < plan.min_strength == before.plan.min_strength
        and f"the minimum strength of {plan.min_strength:g}",
        "strict": plan.strict and "strict",
        "timing": plan.timing != "any" and f"the timing {plan.timing}",
    }
    kept = [text for name, text in in_force.items() if text and getattr(call, name) is None and name not in preset]
    return [f"The metric changes, and these stay as they were set for {before.plan.metric}: {', '.join(kept)}."] * bool(
        kept
    )


async def _scored_if_possible(node: Node, state: CampaignState) -> Scored | None:
    """A campaign that has outgrown the limit on links must still be able to shrink."""
    try:
        return await score(node, state)
    except TooLargeError:
        return None


def _size(state: CampaignState, scored: Scored | None) -> Size | None:
    if not state.exists:
        return None
    seeds, audience = (len(scored.seeds), len(scored.audience.device)) if scored else (None, None)
    return Size(len(state.seeds), len(state.plan.rules), len(state.excluded), seeds, audience)

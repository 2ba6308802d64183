"""Holding out controls, and measuring a campaign against them."""

from collections.abc import Sequence

import msgspec
import numpy as np

from geosim.scoring import experiment
from geosim.scoring.arrays import Ints, among, distinct
from geosim.scoring.experiment import Design, Events
from geosim.scoring.households import holdouts as by_households
from geosim.scoring.households.members import Members
from geosim.streams.model import calls, campaign_answers
from geosim.streams.model.limits import MOST_MEASURED_LINKS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service import holdouts
from geosim.streams.service.campaign_names import existing
from geosim.streams.service.campaigns import summary
from geosim.streams.service.checks import checked_ids
from geosim.streams.service.node import Node
from geosim.streams.service.scored import whole_lists

FEW_PAIRS = 30
_DAY_SECONDS = 86_400


async def hold_out(node: Node, call: calls.HoldOut) -> campaign_answers.CampaignSummary:
    name = existing(node, call.campaign)
    if not 0 <= call.share <= 0.5:
        raise GeosimError("The share held out must be at most 0.5, as each control is one of a pair; 0 ends a holdout.")
    if not call.share:
        if not call.dry_run:
            await holdouts.end(node, name)
        return msgspec.structs.replace(summary(node, name), holdout=None)
    if (held := node.control.holdout(name)).holdout:
        raise GeosimError(
            "The campaign has a holdout, and drawing again would spoil it: end it first with a share of 0."
        )

    design, visits = await _neighbourhoods(node, name, by_household=call.by_household)
    design = experiment.hold_out(design, visits, call.share, np.random.default_rng(call.random_seed))
    if design.pairs < 2:
        units = "seeds' households" if call.by_household else "seeds"
        raise GeosimError(f"That share of {len(design.seeds):,} {units} makes fewer than two pairs.")
    controls = len(design.controls)
    holdout = campaign_answers.Holdout(
        node.clock(), design.pairs, int(design.home.sum()) - controls, controls, *design.overlap(), call.by_household
    )
    if call.dry_run:
        return msgspec.structs.replace(summary(node, name), holdout=holdout)
    if not await holdouts.replace(node, held, design, holdout):
        raise GeosimError("Someone else has just changed the campaign's holdout.")
    await holdouts.drop_forgotten(node)  # One may have been forgotten since the scoring.
    return summary(node, name)


async def measure(node: Node, call: calls.Measure) -> campaign_answers.Measurement:
    name = existing(node, call.campaign)
    exposures, conversions = _events(node, call.exposures), _events(node, call.conversions)
    if not len(exposures.device) or not 0 < call.attribution_days <= 3650:
        raise GeosimError("Measuring needs at least one exposure, and an attribution window of up to 3,650 days.")
    if (design := node.control.design(name)) is None:
        design, _ = await _neighbourhoods(node, name, by_household=call.by_household)
    window = round(call.attribution_days * _DAY_SECONDS)
    result = await _attributed(node, call, design, exposures, conversions, window)
    if not design.pairs:
        result.notes.append("The campaign has no holdout, so there is no lift; links are those of the graph now.")
        return result

    conversions = conversions.where(conversions.second >= exposures.second.min())
    if len(design.household):
        exposures, conversions = (by_households.household_events(design, one) for one in (exposures, conversions))
        result.unit, design = "household", by_households.per_household(design)
    elif call.by_household:
        result.notes.append("The holdout was drawn by device, so the lift is by device too.")
    found = experiment.compare(design, distinct(conversions.device))
    exposed = experiment.compare(design, distinct(exposures.device)).converted
    result.treated, result.control = map(campaign_answers.Side, found.devices, found.converted, exposed)
    result.difference = campaign_answers.Interval(*found.difference)
    result.lift = campaign_answers.Interval(*found.lift) if found.lift else None
    if exposed[1]:
        result.notes.append(
            f"{exposed[1]:,} control {result.unit}s were exposed, which makes the lift look smaller than it is."
        )
    if design.pairs < FEW_PAIRS or min(found.converted) < 10:
        result.notes.append("With so few pairs or conversions, the intervals are rough.")
    return result


async def _attributed(
    node: Node, call: calls.Measure, design: Design, exposures: Events, conversions: Events, window: int
) -> campaign_answers.Measurement:
    """Counts each conversion once, by the closest exposure: of its device, its household, or a neighbour."""
    shown, total = len(exposures.device), len(conversions.device)
    rest = conversions.where(~exposures.precede(*conversions, window))
    direct, in_household = total - len(rest.device), 0
    if call.by_household or len(design.household):
        members = await Members.of(await node.graph(), distinct(rest.device))
        followed = by_households.follow_household_exposure(members, exposures, rest, window)
        in_household, rest = int(followed.sum()), rest.where(~followed)
    if len(design.household):
        exposures, rest = (by_households.household_events(design, one) for one in (exposures, rest))
        exposures, design = exposures.distinct(), by_households.per_household(design)
    # What is direct here is of a household as it was drawn, which has split since.
    in_former_household, linked = experiment.attribute(design, exposures, rest, window)
    in_household += in_former_household
    unattributed = total - direct - in_household - linked
    return campaign_answers.Measurement(
        call.campaign, shown, total, direct, linked, unattributed, [], through_household=in_household
    )


async def _neighbourhoods(node: Node, campaign: str, *, by_household: bool) -> tuple[Design, Ints]:
    """The design with nobody held out, and the visits of each of its seeds."""
    seeds, lists, visits = await whole_lists(node, campaign, MOST_MEASURED_LINKS)
    if not by_household:
        return experiment.neighbourhoods(seeds, lists), visits
    members = await Members.of(await node.graph(), distinct(np.concatenate([seeds, lists.device])))
    return by_households.neighbourhoods(seeds, lists, visits, members)


def _events(node: Node, given: Sequence[tuple[str, int]]) -> Events:
    keys = node.secret.devices.keys(checked_ids([device for device, _ in given]))
    if not all(0 <= ms < 2**43 for _, ms in given):
        raise GeosimError("A time must be in epoch milliseconds.")
    keep = ~among(keys, node.control.erasures.forgotten)
    return Events(keys[keep], np.array([ms // 1000 for _, ms in given], np.int64)[keep]).distinct()

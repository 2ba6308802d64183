"""Holding out controls, and measuring a campaign against them."""

from collections.abc import Sequence

import msgspec
import numpy as np

from geosim.scoring import experiment
from geosim.scoring.arrays import among, distinct
from geosim.scoring.experiment import Events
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

    scored = await whole_lists(node, name, MOST_MEASURED_LINKS)
    chance = np.random.default_rng(call.random_seed)
    design = experiment.neighbourhoods(scored.seeds, scored.lists)
    design = experiment.hold_out(design, scored.visits, call.share, chance)
    if design.pairs < 2:
        raise GeosimError(f"That share of {len(scored.seeds):,} seeds makes fewer than two pairs.")
    controls = len(design.controls)
    holdout = campaign_answers.Holdout(
        node.clock(), design.pairs, int(design.home.sum()) - controls, controls, *design.overlap()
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
        scored = await whole_lists(node, name, MOST_MEASURED_LINKS)
        design = experiment.neighbourhoods(scored.seeds, scored.lists)
    direct, linked = experiment.attribute(design, exposures, conversions, round(call.attribution_days * _DAY_SECONDS))
    total = len(conversions.device)
    result = campaign_answers.Measurement(
        name, len(exposures.device), total, direct, linked, total - direct - linked, []
    )
    if not design.pairs:
        result.notes.append("The campaign has no holdout, so there is no lift; links are those of the graph now.")
        return result

    found = experiment.compare(design, distinct(conversions.device[conversions.second >= exposures.second.min()]))
    exposed = experiment.compare(design, distinct(exposures.device)).converted
    result.treated, result.control = map(campaign_answers.Side, found.devices, found.converted, exposed)
    result.difference = campaign_answers.Interval(*found.difference)
    result.lift = campaign_answers.Interval(*found.lift) if found.lift else None
    if exposed[1]:
        result.notes.append(
            f"{exposed[1]:,} control devices were exposed, which makes the lift look smaller than it is."
        )
    if design.pairs < FEW_PAIRS or min(found.converted) < 10:
        result.notes.append("With so few pairs or conversions, the intervals are rough.")
    return result


def _events(node: Node, given: Sequence[tuple[str, int]]) -> Events:
    keys = node.secret.devices.keys(checked_ids([device for device, _ in given]))
    if not all(0 <= ms < 2**43 for _, ms in given):
        raise GeosimError("A time must be in epoch milliseconds.")
    keep = ~among(keys, node.control.erasures.forgotten)
    return Events(keys[keep], np.array([ms // 1000 for _, ms in given], np.int64)[keep]).distinct()

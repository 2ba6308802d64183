"""From the settings in a call to a campaign's plan."""

import math
from collections.abc import Sequence

import msgspec

from geosim.scoring.arrays import Keys
from geosim.streams.model import calls
from geosim.streams.model.keys import key_texts
from geosim.streams.model.plan import MOST_RULES, MOST_TOP, MOST_TOP_WITH_HOPS, PRESETS, Plan
from geosim.streams.model.settings import FIXED
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.checks import checked_kinds, checked_query, checked_time
from geosim.streams.service.node import Node


def changed_plan(node: Node, plan: Plan, call: calls.SeedCampaign, replacing: bool) -> Plan:
    """A preset goes over the old settings, and what the call names goes over both.

    A minimum strength that is still the default follows the metric and the hops.
    """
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
    preset = msgspec.structs.replace(plan, **PRESETS.get(call.preset or "", {}))
    plan = msgspec.structs.replace(preset, **given)
    if "min_strength" not in given and preset.min_strength == preset.default_min_strength:
        plan = msgspec.structs.replace(plan, min_strength=plan.default_min_strength)
    if plan.hops not in (1, 2) or not 0 < plan.decay <= 1:
        raise GeosimError("Hops must be 1 or 2, and the decay above 0 and at most 1.")
    if not 0 <= plan.min_strength < math.inf:
        raise GeosimError("The minimum strength must be a number from 0 up.")
    if len(plan.rules) > MOST_RULES:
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

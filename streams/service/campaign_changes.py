"""The calls that make, change and end campaigns."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among, distinct
from geosim.streams.model import calls
from geosim.streams.model.campaign_answers import LINES_SHOWN, SeedReceipt, UnseedReceipt
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.service import campaign_effects, holdouts
from geosim.streams.service.campaign_log import CampaignState, change, joined, undone, without
from geosim.streams.service.campaign_names import NO_IDS, existing, held_as_ids, name_to_seed, stored_name
from geosim.streams.service.campaign_plans import changed_plan
from geosim.streams.service.campaigns import usable_keys
from geosim.streams.service.identifying import all_forms, identify
from geosim.streams.service.node import Node
from geosim.streams.service.scored import score
from geosim.streams.store.graph import ShardedGraph


class _Listed(NamedTuple):
    keys: Keys
    invalid: list[int]
    """Positions among the ids given."""
    notes: list[str]


async def seed(node: Node, call: calls.SeedCampaign) -> SeedReceipt:
    name, graph = name_to_seed(node, call.campaign), await node.graph()
    if await held_as_ids(node, graph, [name]):
        raise GeosimError(NO_IDS)
    replacing = call.replace and bool(call.ids or call.publishers or call.places)
    listed = await _listed(node, graph, call)
    excluded = await _excluded(node, graph, call)

    async def work_out(before: CampaignState, following: CampaignState) -> tuple[CampaignState, SeedReceipt]:
        seeds = listed.keys if replacing else joined(before.seeds, listed.keys)
        after = replace(
            following,
            plan=changed_plan(node, before.plan, call, replacing),
            seeds=without(seeds, node.control.erasures.forgotten),
            excluded=excluded if call.clear_excluded else joined(before.excluded, excluded),
        )
        # Scoring comes first, so that a campaign too large to score is never stored.
        scored = await score(node, after)
        own = listed.keys if call.ids else scored.seeds
        seen = int(among(own, scored.seen).sum())
        if replacing and call.ids and not seen and not len(await graph.profiles(own, "any")):
            raise GeosimError("None of these ids is in the window, so the campaign's list was not replaced.")
        return after, SeedReceipt(
            campaign=name,
            read=len(call.ids),
            invalid=len(listed.invalid),
            invalid_lines=[at + 1 for at in listed.invalid[:LINES_SHOWN]],
            duplicate=len(call.ids) - len(listed.invalid) - len(listed.keys),
            seen=seen,
            linked=int(among(own, scored.seeds[scored.best >= 0]).sum()),
            removed=len(without(before.seeds, after.seeds)),
            seeds=len(scored.seeds),
            audience=len(scored.audience.device),
            plan=after.plan,
            excluded=len(after.excluded),
            created=not before.exists,
            version=(before if call.dry_run else after).version,
            notes=[*listed.notes, *campaign_effects.carried_over(before, after, call)],
            effect=await campaign_effects.effect(node, before, after, scored) if call.dry_run else None,
        )

    return await change(node, name, call, work_out)


async def unseed(node: Node, call: calls.UnseedCampaign) -> UnseedReceipt:
    keys = usable_keys(node, call.ids)
    with suppress(UnavailableError):  # While a shard recovers, ids are taken as they are spelt.
        identified = await identify(node, await node.graph(), call.ids, as_given=False)
        keys = joined(keys, node.secret.devices.keys(identified.ids))
    return await _apply(
        node, existing(node, call.campaign), call, lambda old: replace(old, seeds=without(old.seeds, keys))
    )


async def delete(node: Node, call: calls.DeleteCampaign) -> UnseedReceipt:
    return await _apply(node, existing(node, call.campaign), call, lambda old: CampaignState(old.name, 0))


async def undo(node: Node, call: calls.UndoCampaign) -> UnseedReceipt:
    return await _apply(node, stored_name(node, call.campaign), call, lambda old: undone(node.control, old))


async def _apply(
    node: Node, name: str, call: calls.CampaignChange, edit: Callable[[CampaignState], CampaignState]
) -> UnseedReceipt:
    """These changes need no scoring but for a dry run, so they also work while a shard recovers."""

    async def work_out(before: CampaignState, following: CampaignState) -> tuple[CampaignState, UnseedReceipt]:
        if not isinstance(call, calls.UndoCampaign):
            existing(node, name)  # It may have been deleted since the last attempt.
        after = edit(following)
        return after, UnseedReceipt(
            campaign=name,
            removed=len(without(before.seeds, after.seeds)),
            listed_seeds=len(after.seeds),
            version=(before if call.dry_run else after).version,
            effect=await campaign_effects.effect(node, before, after) if call.dry_run else None,
        )

    receipt = await change(node, name, call, work_out)
    if not call.dry_run and not receipt.version:
        await holdouts.end(node, name)
    return receipt


async def _listed(node: Node, graph: ShardedGraph, call: calls.SeedCampaign) -> _Listed:
    """A few mistakes are invalid entries. A list that is mostly mistakes is the wrong list."""
    ids, mistakes = await identify(node, graph, call.ids, as_given=call.as_given)
    kinds = Counter(mistakes.values()).most_common()
    if len(mistakes) > sum(map(bool, ids)) / 2:
        raise GeosimError(
            f"{len(mistakes):,} of these {len(ids):,} entries match no device, so nothing was changed. They look like "
            f"{kinds[0][0].plural}."
        )
    invalid = [at for at, device in enumerate(ids) if not device or at in mistakes]
    keys = node.secret.devices.keys(device for at, device in enumerate(ids) if device and at not in mistakes)
    notes = [f"Left out as invalid: {count:,} that look like {kind.plural}." for kind, count in kinds]
    return _Listed(distinct(keys), invalid, notes)


async def _excluded(node: Node, graph: ShardedGraph, call: calls.SeedCampaign) -> Keys:
    """Each id's key, and the keys of those of its hashed forms that are held."""
    identified = await identify(node, graph, call.exclude, as_given=call.as_given)
    identified.require_no_mistakes("nothing was changed", "Excluded id")
    found = [NO_KEYS]
    async for forms in all_forms(node, list(filter(None, identified.ids))):
        found += [forms.keys[forms.firsts], forms.keys[await graph.holds(forms.keys)]]
    return distinct(np.concatenate(found))

"""A campaign as the control log holds it, and the one way in which calls change it.

A change is worked out from one state, and its entry takes the version after that state's. Of equal
versions the log keeps the first. So of two changes at once, on any workers, one wins, and the other
is worked out again from the new state.
"""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among, distinct
from geosim.streams.model import calls
from geosim.streams.model.entries import Campaign, Entry, Previous, excluded_list, seeds_list
from geosim.streams.model.plan import Plan
from geosim.streams.runtime.errors import ConflictError, GeosimError
from geosim.streams.service.node import Node
from geosim.streams.store.control import Control

T = TypeVar("T")
_CHANGES_REMEMBERED = 32
"""A writer looks for its own change among these, as others may have followed before it reads the log again."""


@dataclass(frozen=True)
class CampaignState:
    name: str
    version: int
    """0 for a campaign that does not exist."""
    plan: Plan = field(default_factory=Plan)
    seeds: Keys = field(default_factory=lambda: NO_KEYS)
    """The listed ones."""
    excluded: Keys = field(default_factory=lambda: NO_KEYS)

    @classmethod
    def read(cls, control: Control, name: str) -> Self:
        if name not in control.campaigns:
            return cls(name, 0)
        entry = control.campaign(name)
        return cls(name, entry.number, entry.plan, control.seeds(name), control.excluded(name))

    @property
    def exists(self) -> bool:
        return self.version > 0

    @property
    def lists(self) -> dict[str, Keys]:
        """By their names in the control log."""
        return {seeds_list(self.name): self.seeds, excluded_list(self.name): self.excluded}


async def change(
    node: Node,
    name: str,
    call: calls.CampaignChange,
    work_out: Callable[[CampaignState, CampaignState], Awaitable[tuple[CampaignState, T]]],
) -> T:
    """`work_out` gets the present state, and the same under the next version. It gives the new state and a receipt."""
    while True:
        entry, before = node.control.campaign(name), CampaignState.read(node.control, name)
        _require_version(before, call.if_version)
        number = entry.number + 1 if before.exists or entry.deleted else 1
        after, receipt = await work_out(before, replace(before, version=number))
        if call.dry_run or await _commit(node, entry, before, after, number):
            return receipt


def undone(control: Control, state: CampaignState) -> CampaignState:
    """Before the last change by a call. What the seeds topic has done since then stays."""
    if (previous := control.campaign(state.name).previous) is None:
        raise GeosimError("The campaign has no change to undo.")
    steps = {name: control.key_list(name) for listed in state.lists for name in _undo_lists(listed)}
    if tuple(map(len, steps.values())) != previous.list_sizes:
        raise GeosimError("The last change is not stored whole, so it cannot be undone.")
    if not previous.existed:
        return CampaignState(state.name, 0)

    def reverted(name: str) -> Keys:
        added, removed = (steps[step] for step in _undo_lists(name))
        return without(joined(without(state.lists[name], added), removed), control.erasures.forgotten)

    seeds, excluded = map(reverted, state.lists)
    return replace(state, plan=previous.plan, seeds=seeds, excluded=excluded)


def joined(keys: Keys, others: Keys) -> Keys:
    return distinct(np.concatenate([keys, others]))


def without(keys: Keys, others: Keys) -> Keys:
    return keys[~among(keys, others)]


def _require_version(state: CampaignState, wanted: int | None) -> None:
    if wanted is None or wanted == state.version:
        return
    if not wanted:
        raise ConflictError("A campaign of that name exists already, so nothing was changed.")
    if not state.exists:
        raise ConflictError("The campaign has been deleted since you saw it, so nothing was changed.")
    raise ConflictError(
        f"The campaign has changed since you saw it (version {state.version}, not {wanted}), so nothing was changed."
    )


async def _commit(node: Node, old: Campaign, before: CampaignState, after: CampaignState, number: int) -> bool:
    """False if another change came first. The lists' entries are dated now, so a later deletion voids them."""
    control, now = node.control, node.clock()
    entries: list[Entry] = []
    sizes: list[int] = []
    # Exclusions go first, so that no new seed brings in a member who is about to be excluded.
    for name in reversed(after.lists):
        had, has = before.lists[name], after.lists[name]
        added, removed = without(has, had), without(had, has)
        if not after.exists or 0 < len(removed) >= len(has) - len(added):  # Writing it anew frees the log of more.
            entries += control.list_change(name, now, added=has, replace=True)
        else:
            entries += control.list_change(name, now, added=added, removed=removed)
        for step, keys in zip(_undo_lists(name), (added, removed), strict=True):
            if len(keys) or len(control.key_list(step)):
                entries += control.list_change(step, now, added=keys, replace=True)
        sizes = [len(added), len(removed), *sizes]

    mine = secrets.token_hex(6)
    new = Campaign(
        after.name,
        after.plan,
        deleted=not after.exists,
        number=number,
        changes=(*old.changes, mine)[-_CHANGES_REMEMBERED:],
        previous=Previous(before.exists, before.plan, tuple(sizes)),
        version=(old.version[0], old.version[1] + 1),
    )
    await node.write([new])
    if mine not in control.campaign(after.name).changes:
        return False
    await node.write(entries)
    return True


def _undo_lists(name: str) -> tuple[str, str]:
    return f"last-added/{name}", f"last-removed/{name}"

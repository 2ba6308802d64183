"""A holdout's groups in the control log."""

import secrets

from geosim.scoring.arrays import among
from geosim.scoring.experiment import Design
from geosim.streams.model import codec
from geosim.streams.model.campaign_answers import Holdout
from geosim.streams.model.entries import Groups, HoldoutEntry
from geosim.streams.service.node import Node

_PART_BYTES = 500_000


async def replace(node: Node, old: HoldoutEntry, design: Design | None = None, holdout: Holdout | None = None) -> bool:
    """Puts a design, or none, in the place of `old`. False if someone else has replaced that first.

    The parts go first and the unused ones are blanked last, so a reader always finds whole what is named.
    """
    data, name = codec.encode(design) if design else b"", secrets.token_hex(8)
    parts = {f"{name}/{start}": data[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)}
    await node.write([Groups(label, part, version=(0, 0)) for label, part in parts.items()])
    new = HoldoutEntry(old.campaign, holdout, tuple(parts), version=(old.version[0] + 1, 0))
    await node.write([new])
    standing = node.control.holdout(old.campaign)
    await node.write([Groups(label, b"", version=(1, 0)) for label in {*old.groups, *parts} - {*standing.groups}])
    return standing == new


async def end(node: Node, campaign: str) -> None:
    while (held := node.control.holdout(campaign)).holdout:
        await replace(node, held)


async def drop_forgotten(node: Node) -> None:
    """Groups say who was whose neighbour, so forgotten devices leave them."""
    control = node.control
    for campaign in control.campaigns:
        while (design := control.design(campaign)) and among(design.device, control.erasures.forgotten).any():
            held = control.holdout(campaign)
            await replace(node, held, design.without(control.erasures.forgotten), held.holdout)

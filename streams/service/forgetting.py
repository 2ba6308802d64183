"""A person's rights over what is held: erasure and access."""

from collections.abc import Callable, Sequence

import numpy as np

from geosim.scoring.arrays import among, distinct
from geosim.scoring.slots import LAST_SLOT, SLOT_MS, UNDATED
from geosim.streams.model import answers
from geosim.streams.model.entries import Erasure
from geosim.streams.model.frames import Kind
from geosim.streams.model.keys import key_text
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.checks import checked_ids
from geosim.streams.service.holdouts import drop_forgotten
from geosim.streams.service.node import Node
from geosim.streams.wall.keys.hashing import keys_of
from geosim.streams.wall.rules.ids import device_forms


async def forget(node: Node, ids: Sequence[str]) -> answers.ForgetReceipt:
    """Erases each id, in all its forms and for all time, whether or not it is held now."""
    forms = [device_forms(device) for device in checked_ids(ids)]
    blocks = node.secret.devices.blocks(form for some in forms for form in some)
    keys = keys_of(blocks)
    stored = (await (await node.graph()).history(distinct(keys))).key
    found = among(keys, stored)
    for campaign in node.control.campaigns:
        found |= among(keys, node.control.seeds(campaign))
    await node.write(_erasures(blocks))
    await drop_forgotten(node)

    devices, start = [], 0
    for some in forms:
        devices.append(answers.Forgotten(key_text(keys[start]), bool(found[start : start + len(some)].any())))
        start += len(some)
    return answers.ForgetReceipt(devices, [await node.purge()])


async def inherit(node: Node, erasures: answers.ErasureList) -> int:
    """Takes over erasures that were made under an earlier secret, and says how many keys they cover."""
    if erasures.secret != node.settings.secret:
        raise GeosimError("The erasures were prepared for another secret than this store's.")
    try:
        blocks = np.array(list(map(bytes.fromhex, erasures.blocks)), "V16").tobytes()
    except ValueError:
        raise GeosimError("An erasure's block must be 32 hex digits.") from None
    await node.write(_erasures(blocks))
    await drop_forgotten(node)
    await node.purge()
    return len(erasures.blocks)


async def export(node: Node, device: str) -> answers.DeviceExport:
    keys = node.secret.devices.keys(device_forms(checked_ids([device])[0]))
    graph, control = await node.graph(), node.control

    async def visits(kind: Kind, name: Callable[[int], str] = key_text) -> list[answers.Visit]:
        rows = await graph.history(distinct(keys), kind)
        return [
            answers.Visit(key_text(key), name(other), None if slot == UNDATED else slot * SLOT_MS, count)
            for key, other, slot, count in zip(*(column.tolist() for column in rows.columns), strict=True)
        ]

    designs = {campaign: control.design(campaign) for campaign in control.campaigns}
    return answers.DeviceExport(
        device=key_text(keys[0]),
        forgotten=bool(among(keys[:1], control.erasures.forgotten).any()),
        seed_of=[campaign for campaign in control.campaigns if among(keys, control.seeds(campaign)).any()],
        in_holdout_of=[
            campaign for campaign, design in designs.items() if design and np.isin(keys, design.device).any()
        ],
        locations=await visits(Kind.PROFILE),
        publishers=await visits(Kind.PUBLISHER),
        cities=await visits(Kind.CITY, str),
    )


def _erasures(blocks: bytes) -> list[Erasure]:
    return [Erasure(block[:16], block, version=(LAST_SLOT, 0)) for block in blocks.hex(" ", 16).split()]

"""A person's rights over what is held: erasure and access."""

from collections.abc import Callable, Sequence
from io import BytesIO

import numpy as np

from geosim.scoring.arrays import among, distinct
from geosim.scoring.kinds import KIND_LABELS
from geosim.scoring.slots import SLOT_MS, UNDATED
from geosim.streams.model import answers, calls
from geosim.streams.model.entries import KEYS_AN_ENTRY, ErasureBatch
from geosim.streams.model.frames import Kind
from geosim.streams.model.keys import key_text, key_texts
from geosim.streams.model.refusals import NEVER
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.service import households
from geosim.streams.service.checks import require_few_ids
from geosim.streams.service.holdouts import drop_forgotten
from geosim.streams.service.identifying import all_forms, identify
from geosim.streams.service.node import Node
from geosim.streams.service.scored import has_member
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.wall.keys.hashing import keys_of
from geosim.streams.wall.rules.ids import device_forms
from geosim.streams.wall.rules.typed_ids import separated

_KEYS_A_WRITE = 25 * KEYS_AN_ENTRY


async def forget(node: Node, call: calls.Forget) -> answers.ForgetReceipt:
    """Erases each id, in all its forms and for all time, whether or not it is held now.

    The erasure needs only the control log, so it goes ahead while a shard recovers.
    """
    texts = call.ids if call.as_given else [part for text in call.ids for part in separated(text)]
    if not texts:
        raise GeosimError("Give at least one id to forget.")
    require_few_ids(len(texts))
    try:
        blocks, devices = await _looked_up(node, await node.graph(), texts, as_given=call.as_given)
    except UnavailableError:
        blocks, devices = await _looked_up(node, None, texts, as_given=call.as_given)
    await _erase(node, blocks)
    del blocks
    await drop_forgotten(node)
    removal = await node.purge()

    erased = len({one.device for one in devices})
    found = None if devices[0].found is None else len({one.device for one in devices if one.found})
    notes = [_summary(erased, found), *([removal] if found != 0 else [])]
    if found != erased and any(text.lower().startswith(("dpidmd5:", "dpidsha1:")) for text in texts):
        notes.append(
            "A digest reaches only requests that carried that digest. If the device also sent its advertising id, "
            "forget that id."
        )
    return answers.ForgetReceipt(devices, notes, erased, found)


async def _looked_up(
    node: Node, graph: ShardedGraph | None, texts: Sequence[str], *, as_given: bool
) -> tuple[bytes, list[answers.Forgotten]]:
    """The blocks of all the ids' forms, and for each id its key and whether any form of it is held."""
    identified = await identify(node, graph, texts, as_given=as_given)
    identified.require_all("nothing was erased")
    blocks, devices = BytesIO(), list[answers.Forgotten]()
    async for some, keys, firsts in all_forms(node, identified.ids):
        blocks.write(some)
        found: list[bool | None] = [None] * len(firsts)
        if graph is not None:
            held = await graph.holds(keys)
            for campaign in node.control.campaigns:
                held |= among(keys, node.control.seeds(campaign))
            found = np.logical_or.reduceat(held, firsts).tolist()
        devices += map(answers.Forgotten, key_texts(keys[firsts]), found)
    return blocks.getvalue(), devices


def _summary(erased: int, found: int | None) -> str:
    ids = "1 id is" if erased == 1 else f"{erased:,} ids are"
    if found is None:
        outcome = "A shard cannot answer now, so whether anything was held is unknown"
    elif found:
        outcome = f"{found:,} of {erased:,} {'was' if found == 1 else 'were'} held"
    else:
        outcome = "Nothing was held, so nothing was removed: if you expected otherwise, check the spelling"
    return f"{ids} now erased for good, and later events will be dropped. {outcome}."


async def inherit(node: Node, erasures: answers.ErasureList) -> int:
    """Takes over erasures that were made under an earlier secret, and says how many keys they cover."""
    if erasures.secret != node.settings.secret:
        raise GeosimError("The erasures were prepared for another secret than this store's.")
    try:
        blocks = np.array(list(map(bytes.fromhex, erasures.blocks)), "V16").tobytes()
    except ValueError:
        raise GeosimError("An erasure's block must be 32 hex digits.") from None
    await _erase(node, blocks)
    await drop_forgotten(node)
    await node.purge()
    return len(erasures.blocks)


async def export(node: Node, call: calls.ExportDevice) -> answers.DeviceExport:
    graph, control = await node.graph(), node.control
    identified = await identify(node, graph, [call.id], as_given=call.as_given)
    identified.require_all("there is nothing to export")
    keys = node.secret.devices.keys(device_forms(identified.ids[0]))

    async def visits(kind: Kind, name: Callable[[int], str] = key_text) -> list[answers.Visit]:
        rows = await graph.history(distinct(keys), kind)
        return [
            answers.Visit(key_text(key), name(other), None if slot == UNDATED else slot * SLOT_MS, count)
            for key, other, slot, count in zip(*(column.tolist() for column in rows.columns), strict=True)
        ]

    own_refusals = (await graph.history(distinct(keys), Kind.REFUSAL)).slot
    last_refusal = int(np.concatenate([own_refusals, control.erasures.retracted.last_slots(keys)]).max())
    designs = {campaign: control.design(campaign) for campaign in control.campaigns}
    memberships = await households.members(node, keys.tolist()) if node.keeps_households else []
    return answers.DeviceExport(
        device=key_text(keys[0]),
        forgotten=bool(among(keys[:1], control.erasures.forgotten).any()),
        last_refusal=None if last_refusal == NEVER else last_refusal * SLOT_MS,
        seed_of=[campaign for campaign in control.campaigns if among(keys, control.seeds(campaign)).any()],
        member_of=[name for name in control.campaigns if await has_member(node, graph, name, distinct(keys))],
        excluded_from=[name for name in control.campaigns if among(keys, control.excluded(name)).any()],
        in_holdout_of=[
            campaign for campaign, design in designs.items() if design and np.isin(keys, design.device).any()
        ],
        household=next((member.household for member in memberships if member.household), None),
        locations=await visits(Kind.PROFILE),
        publishers=await visits(Kind.PUBLISHER),
        cities=await visits(Kind.CITY, str),
        kinds=await visits(Kind.DEVICE_KIND, lambda kind: str(KIND_LABELS[kind])),
    )


async def erasure_page(node: Node, after: str | None) -> answers.ErasureList:
    blocks, following = await node.control.forgotten_blocks(after)
    return answers.ErasureList(node.settings.secret, blocks.hex(" ", 16).split(), following)


async def all_erasures(node: Node) -> answers.ErasureList:
    if (erasures := await erasure_page(node, None)).next:
        raise GeosimError(f"There are too many erasures for one answer: ask {calls.GetErasurePage.path}.")
    return erasures


async def _erase(node: Node, blocks: bytes) -> None:
    """Writes the keys that are not forgotten yet to the control log, a few megabytes at a time."""
    known, all_blocks = node.control.erasures.for_good, np.frombuffer(blocks, "V16")
    for start in range(0, len(all_blocks), _KEYS_A_WRITE):
        some = all_blocks[start : start + _KEYS_A_WRITE]
        repeats, _ = known.find(keys_of(some.tobytes()))
        await node.write(ErasureBatch.forgetting(np.delete(some, repeats).tobytes()))

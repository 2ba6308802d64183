"""Campaigns' names. They are stored and published as they are, so a raw id must never become one."""

import unicodedata
from collections.abc import Iterable

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.control_writer import ControlWriter
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.wall.rules.ids import canonical_device
from geosim.streams.wall.rules.typed_ids import looks_personal

MOST_LETTERS = 100
NO_IDS = (
    "A campaign's name is stored and published unhashed, so it cannot be or contain a device id, a UUID, a digest, "
    "an email address or an IP address. Are the name and the id swapped?"
)


def stored_name(node: ControlWriter, given: str) -> str:
    """Without the differences that cannot be seen, unless a campaign was stored with them."""
    if len(given) > 2 * MOST_LETTERS or node.control.has_campaign(given):
        return given
    return " ".join(unicodedata.normalize("NFC", given).split())


def existing(node: ControlWriter, given: str) -> str:
    if not node.control.has_campaign(name := stored_name(node, given)):
        raise GeosimError("There is no such campaign.")
    return name


def name_to_seed(node: ControlWriter, given: str) -> str:
    """The name of a campaign that exists, or one whose shape suits a new campaign."""
    if node.control.has_campaign(name := stored_name(node, given)):
        return name
    if not (0 < len(name) <= MOST_LETTERS and name.isprintable()):
        raise GeosimError(f"A campaign's name must be 1 to {MOST_LETTERS} printable characters.")
    if looks_personal(name):
        raise GeosimError(NO_IDS)
    return name


def could_be_an_id(node: ControlWriter, name: str) -> bool:
    """Whether a name is new and like an id. Any text can be an id, but a word or a year says nothing of a person."""
    return len(name) > 4 and " " not in name and any(map(str.isdigit, name)) and not node.control.has_campaign(name)


async def held_as_ids(node: ControlWriter, graph: ShardedGraph, names: Iterable[str]) -> set[str]:
    """Those of some new names that are the ids of devices in the store."""
    doubtful = [name for name in names if could_be_an_id(node, name)]
    forms = (form for name in doubtful for form in (canonical_device(name) or "", f"buyeruid:{name}"))
    held = await graph.holds(node.secret.devices.keys(forms))
    return {name for name, is_held in zip(doubtful, held[::2] | held[1::2], strict=True) if is_held}

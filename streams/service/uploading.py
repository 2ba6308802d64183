"""Lists of ids and logs of events that come as files in a call."""

from typing import TYPE_CHECKING

import msgspec

from geosim.streams.model import calls
from geosim.streams.model.campaign_answers import LINES_SHOWN, Measurement, SeedReceipt
from geosim.streams.model.limits import MOST_IDS
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.campaign_changes import seed
from geosim.streams.service.measuring import measure
from geosim.streams.service.node import Node

if TYPE_CHECKING:
    from geosim.streams.files.ids import IdList


async def upload(node: Node, call: calls.UploadSeeds) -> SeedReceipt:
    """The files stay in memory, as they hold raw ids."""
    listed = _read("The list", call.file, MOST_IDS - call.seed.id_count)
    ids = listed.ids if listed else []
    excluded = _read("The list to exclude", call.exclude_file, MOST_IDS - call.seed.id_count - len(ids))
    exclude = [*call.seed.exclude, *(excluded.ids if excluded else ())]
    receipt = await seed(node, msgspec.structs.replace(call.seed, ids=[*ids, *call.seed.ids], exclude=exclude))
    if excluded and (lines := excluded.invalid_lines):
        receipt.notes.append(f"The list to exclude has {len(lines):,} invalid lines, the first being line {lines[0]}.")
    return of_file(receipt, listed) if listed else receipt


async def measure_files(node: Node, call: calls.UploadMeasurement) -> Measurement:
    from geosim.streams.files.identified import uploaded_events  # The readers are slow to import.

    wall = WallSettings(tcf_vendor=node.settings.wall.get("tcf_vendor"))
    shown = uploaded_events("The file of exposures", call.exposures, wall, MOST_IDS)
    bought = uploaded_events("The file of conversions", call.conversions, wall, MOST_IDS - len(shown.events))
    found = await measure(node, calls.Measure(call.campaign, shown.events, bought.events, call.attribution_days))
    found.notes += [*shown.notes, *bought.notes]
    return found


def of_file(receipt: SeedReceipt, listed: "IdList") -> SeedReceipt:
    """The receipt with the file's own counts and line numbers."""
    refused = [listed.lines[number - 1] for number in receipt.invalid_lines if number <= len(listed.ids)]
    receipt.read += listed.read - len(listed.ids)
    receipt.duplicate += listed.duplicates
    receipt.invalid += len(listed.invalid_lines)
    receipt.invalid_lines = sorted([*refused, *listed.invalid_lines[:LINES_SHOWN]])[:LINES_SHOWN]
    return receipt


def _read(name: str, file: bytes | None, most: int) -> "IdList | None":
    from geosim.streams.files.ids import read_ids  # The readers are slow to import.

    if file is None:
        return None
    if not (listed := read_ids(name, file, most=most)).ids:
        raise GeosimError(f"{name} holds no usable device id.")
    return listed

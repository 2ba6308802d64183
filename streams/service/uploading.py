"""A list of seeds that comes as a file."""

from typing import TYPE_CHECKING

import msgspec

from geosim.streams.model import calls
from geosim.streams.model.campaign_answers import LINES_SHOWN, SeedReceipt
from geosim.streams.model.limits import MOST_IDS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.campaigns import seed
from geosim.streams.service.node import Node

if TYPE_CHECKING:
    from geosim.streams.files.ids import IdList


async def upload(node: Node, call: calls.UploadSeeds) -> SeedReceipt:
    """The file stays in memory, as it holds raw ids."""
    from geosim.streams.files.ids import read_ids

    if not (listed := read_ids("The list", call.file, most=MOST_IDS)).ids:
        raise GeosimError("The list holds no usable device id.")
    return of_file(await seed(node, msgspec.structs.replace(call.seed, ids=[*call.seed.ids, *listed.ids])), listed)


def of_file(receipt: SeedReceipt, listed: "IdList") -> SeedReceipt:
    """The receipt with the file's own counts and line numbers."""
    receipt.read, receipt.duplicate = listed.read, listed.duplicates
    receipt.invalid, receipt.invalid_lines = len(listed.invalid_lines), listed.invalid_lines[:LINES_SHOWN]
    return receipt

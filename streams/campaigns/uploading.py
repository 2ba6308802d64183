"""A list of seeds that comes as a file."""

from typing import TYPE_CHECKING

import msgspec

from streams.campaigns.answers import LINES_SHOWN, SeedReceipt
from streams.errors import GeosimError

if TYPE_CHECKING:
    from streams.api import calls
    from streams.api.node import Node
    from streams.files.ids import IdList


async def upload(node: "Node", call: "calls.UploadSeeds") -> SeedReceipt:
    """The file stays in memory, as it holds raw ids."""
    from streams.campaigns.managing import seed
    from streams.files.ids import read_ids

    if not (listed := read_ids("The list", call.file)).ids:
        raise GeosimError("The list holds no usable device id.")
    return of_file(await seed(node, msgspec.structs.replace(call.seed, ids=[*call.seed.ids, *listed.ids])), listed)


def of_file(receipt: SeedReceipt, listed: "IdList") -> SeedReceipt:
    """The receipt with the file's own counts and line numbers."""
    receipt.read, receipt.duplicate = listed.read, listed.duplicates
    receipt.invalid, receipt.invalid_lines = len(listed.invalid_lines), listed.invalid_lines[:LINES_SHOWN]
    return receipt

"""From records of the seeds topic to entries of the control log."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from geosim.streams.model.entries import Seed, Version
from geosim.streams.model.keys import key_texts
from geosim.streams.model.limits import MOST_SEEDS
from geosim.streams.runners.kafka.adapter.reader import Fetched
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.service.campaign_names import could_be_an_id, held_as_ids, name_to_seed
from geosim.streams.service.checks import checked_ids
from geosim.streams.service.control_writer import ControlWriter
from geosim.streams.store.graph import ShardedGraph

OpenGraph = Callable[[], Awaitable[ShardedGraph]]


class _Record(msgspec.Struct):
    campaign: str
    device_id: str | int
    active: bool = True


class _Request(NamedTuple):
    campaign: str
    device: str
    active: bool
    version: Version


_decode = msgspec.json.Decoder(_Record, strict=False).decode


async def seed_entries(node: ControlWriter, fetched: Fetched, graph: OpenGraph) -> tuple[list[Seed], list[int]]:
    """The entries, and the offsets of the records that are malformed, make a name of an id, or overfill a list."""
    requests: dict[int, _Request] = {}
    rejected = []
    for record in fetched.records:
        try:
            given = _decode(record.value or b"")
            name, [device] = name_to_seed(node, given.campaign), checked_ids([str(given.device_id)])
            requests[record.offset] = _Request(name, device, given.active, (record.timestamp, record.offset))
        except (msgspec.DecodeError, GeosimError, ValueError, RecursionError):
            rejected.append(record.offset)

    names = {one.campaign for one in requests.values()}
    doubtful = {name for name in names if could_be_an_id(node, name)}
    swapped = {
        one.campaign for one in requests.values() if one.campaign in doubtful and node.control.has_campaign(one.device)
    }
    if doubtful - swapped:
        with suppress(UnavailableError):  # Input does not wait for a shard, so the name's shape has to do.
            swapped |= await held_as_ids(node, await graph(), doubtful)
    full = {name for name in names if node.control.has_campaign(name) and len(node.control.seeds(name)) > MOST_SEEDS}
    refused = {at for at, one in requests.items() if one.campaign in swapped or (one.active and one.campaign in full)}
    kept = [one for offset, one in requests.items() if offset not in refused]
    keys = key_texts(node.secret.devices.keys(one.device for one in kept))
    entries = [Seed(one.campaign, key, one.active, version=one.version) for one, key in zip(kept, keys, strict=True)]
    return entries, sorted([*rejected, *refused])

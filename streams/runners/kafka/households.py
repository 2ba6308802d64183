"""Households across a cluster: reads that go to every partition's owner, and the topic of merges and splits."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

import msgspec

from geosim.scoring.households.ids import Households
from geosim.streams.model.household_answers import EVENTS_SHOWN, HouseholdEvent
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.adapter.reader import Reader
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.output import read_into
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.store.households import HouseholdRead

TIMEOUT_SECONDS = 10


class Owner(Protocol):
    """A worker, this one or another. Standbys hold no households."""

    async def own_households(self, read: HouseholdRead) -> dict[int, Households]:
        """By partition, for those that it owns and has read from the topic."""


def require_setting(cluster: Cluster) -> None:
    if not cluster.settings.households:
        raise GeosimError("These workers keep no households: start them with --households and --change-settings.")


async def read_all(owners: Sequence[Owner], partitions: int, read: HouseholdRead) -> Households:
    """A worker that does not answer matters only if no other has its partitions."""

    async def ask(owner: Owner) -> dict[int, Households]:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await owner.own_households(read)
        except (UnavailableError, TimeoutError):
            return {}

    found = {number: rows for reply in await asyncio.gather(*map(ask, owners)) for number, rows in reply.items()}
    if missing := set(range(partitions)) - found.keys():
        raise UnavailableError(f"The households of partition {min(missing)} are recovering: try again shortly.")
    return Households.join([found[number] for number in range(partitions)])


async def announce(cluster: Cluster, events: list[HouseholdEvent]) -> None:
    if events:
        messages = [(event.previous.encode(), msgspec.json.encode(event)) for event in events]
        await cluster.writer.write(Partition(cluster.topics.household_events, 0), messages)


async def latest_events(cluster: Cluster) -> list[HouseholdEvent]:
    topic, events = cluster.topics.household_events, list[HouseholdEvent | None]()
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            [(partition, end)] = (await cluster.connection.ends([topic])).items()
            start = {partition: max(0, end - EVENTS_SHOWN)}
            async with Reader(cluster.connection.access, start, {topic: cluster.ids[topic]}, wait_ms=0) as reader:
                while reader.positions[partition] < end:
                    read_into(lambda _, event: events.append(event), await reader.read(), HouseholdEvent)
    except TimeoutError:
        raise UnavailableError(f"The topic {topic} cannot be read now: try again shortly.") from None
    return [event for event in events if event]

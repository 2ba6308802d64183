"""A cluster's figures: what only Kafka and the other workers can tell."""

import asyncio
from itertools import chain
from typing import get_args

from geosim.streams.model.answers import Update
from geosim.streams.model.monitoring_answers import NO_KAFKA, RECENT, Vitals
from geosim.streams.runners.kafka.adapter.connection import Connection, Partition
from geosim.streams.runners.kafka.adapter.reader import Reader, retry_forever
from geosim.streams.runners.kafka.assignment.state import AssignmentState
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.copies import Copies
from geosim.streams.runners.kafka.output import read_into
from geosim.streams.runners.kafka.peers import Peer
from geosim.streams.runtime import stalls
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.service.vitals import vitals_of
from geosim.streams.store.disk.folder import Folder

TIMEOUT_SECONDS = 3


async def own_vitals(
    name: str, cluster: Cluster, copies: Copies, folder: Folder, assigned: AssignmentState | None
) -> Vitals:
    """It answers in a rebalance, a recovery and an outage too, which is when people look."""
    topics = cluster.topics
    ends, trouble = await _ends(cluster.connection, [*topics.inputs, topics.rows])
    log_ends = {partition.number: end for partition, end in ends.items() if partition.topic == topics.rows}
    found = vitals_of(name, cluster.meter, copies.shards, folder, log_ends)
    for shard in found.shards:
        shard.recovering = not copies.serves(shard.shard)
    found.standbys = [shard for shard in found.shards if shard.shard not in copies.owned]
    found.shards = [shard for shard in found.shards if shard.shard in copies.owned]
    waits = {cause: stalls.lasting(cause) for cause in get_args(stalls.Cause)}
    found.stalled = [cause for cause, reasons in waits.items() if reasons]
    unassigned = None if assigned else "The workers are sharing out the partitions."
    found.problem = trouble or " ".join(chain.from_iterable(waits.values())) or unassigned
    if assigned:
        read = assigned.wall.done
        found.lags = {f"{at.topic}/{at.number}": max(0, end - read[at]) for at, end in ends.items() if at in read}
        found.paused = len(assigned.wall.paused)
    return found


async def _ends(connection: Connection, topics: list[str]) -> tuple[dict[Partition, int], str | None]:
    """Where the topics end, or else why Kafka does not say."""
    found = None
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            found = await connection.describe(topics)
            return await connection.offsets(found), None
    except (UnavailableError, TimeoutError) as error:
        some_broker_answered = found is not None and isinstance(error, UnavailableError)
        return {}, str(error) if some_broker_answered else NO_KAFKA


async def watch_inputs(cluster: Cluster) -> None:
    """The group gives a missing topic to no worker, so no reader would report it."""
    names = [*cluster.topics.inputs, cluster.topics.seeds]
    with stalls.Stall("kafka") as stall:
        while True:
            found = await retry_forever(lambda: cluster.connection.describe(names))
            if missing := [name for name in names if name not in found]:
                stall.begin(f"The topic {missing[0]} is missing.")
            else:
                stall.end()
            await asyncio.sleep(TIMEOUT_SECONDS)


async def others_vitals(assigned: AssignmentState | None) -> list[Vitals]:
    async def ask(peer: Peer) -> Vitals:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS + 2):
                return await peer.vitals()
        except (UnavailableError, TimeoutError) as error:
            return Vitals(peer.url, str(error) or "It does not answer.")

    return await asyncio.gather(*map(ask, assigned.peers.values() if assigned else ()))


async def last_updates(cluster: Cluster) -> list[Update]:
    """The end of the neighbours topic, less what later records there have replaced."""
    topic, latest = cluster.topics.neighbours, dict[str, Update | None]()
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            ends = {at: end for at, end in (await cluster.connection.ends([topic])).items() if end}
            positions = {at: max(0, end - 2 * RECENT // len(ends) - 1) for at, end in ends.items()}
            async with Reader(cluster.connection.access, positions, {topic: cluster.ids[topic]}, wait_ms=0) as reader:
                while any(positions[at] < end for at, end in ends.items()):
                    read_into(latest.__setitem__, await reader.read(), Update)
    except TimeoutError:
        raise UnavailableError(NO_KAFKA) from None
    return [update for update in latest.values() if update]

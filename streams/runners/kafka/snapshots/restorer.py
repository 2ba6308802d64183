"""Replaces with its snapshot a copy that is empty, or that the row topic has been trimmed past."""

import shutil

from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.copies import Copies
from geosim.streams.runners.kafka.snapshots import parts
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.runtime.logs import log
from geosim.streams.runtime.stalls import Stall


async def restore_outdated(cluster: Cluster, copies: Copies, stall: Stall) -> None:
    """One whose snapshot cannot be read stays outdated, until a copy that is whole writes a new one."""
    for number in sorted(copies.outdated, key=lambda number: (number not in copies.owned, number)):
        try:
            await _restore(cluster, copies, number)
        except UnavailableError as error:
            stall.begin(f"{error} Start a worker that has the shard on its disk, or restore a backup.")
        finally:
            shutil.rmtree(copies.incoming, ignore_errors=True)
    if not copies.outdated:
        stall.end()


async def _restore(cluster: Cluster, copies: Copies, number: int) -> None:
    snapshot, topic = cluster.control.snapshot(number), cluster.topics.snapshots
    assert snapshot
    if snapshot.topic_id != cluster.ids[topic]:
        raise UnavailableError(f"The topic {topic} was deleted, and the snapshot of shard {number} with it.")
    await parts.download(cluster.connection.access, topic, snapshot, copies.incoming)
    await copies.replace_with_incoming(number)
    log.info("Shard %d was restored from its snapshot.", number)

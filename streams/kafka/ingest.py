"""Loads files into a cluster. The wall runs here, so no raw id reaches Kafka."""

from collections.abc import Iterable

from streams.answers import Receipt
from streams.clock import now_ms
from streams.files.source import FileOptions, Source
from streams.kafka.cluster import Membership, connect
from streams.loading import Progress, load


async def ingest(
    member: Membership, sources: Iterable[Source], options: FileOptions, progress: Progress | None
) -> Receipt:
    async with connect(member, now_ms) as cluster:
        await cluster.agree_as_loader()
        return await load(cluster, sources, options, member.wall, progress)

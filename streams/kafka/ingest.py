"""Loads files into a cluster. The wall runs here, so no raw id reaches Kafka."""

from collections.abc import Iterable

from streams.api.answers import Receipt
from streams.clock import now_ms
from streams.files.loading import Progress, load
from streams.files.source import FileOptions, Source
from streams.kafka.cluster import Membership, connect


async def ingest(
    member: Membership, sources: Iterable[Source], options: FileOptions, progress: Progress | None
) -> Receipt:
    async with connect(member, now_ms) as cluster:
        await cluster.agree_as_loader()
        return await load(cluster, sources, options, member.wall, progress)

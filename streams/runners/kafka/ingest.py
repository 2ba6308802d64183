"""Loads files into a cluster. The wall runs here, so no raw id reaches Kafka."""

from collections.abc import Sequence

from geosim.streams.files.listing import File
from geosim.streams.files.source import FileOptions
from geosim.streams.model.answers import Receipt
from geosim.streams.runners.kafka.cluster import ClusterOptions, connect
from geosim.streams.service.loading import Progress, load


async def ingest(
    cluster_options: ClusterOptions, files: Sequence[File], options: FileOptions, progress: Progress | None
) -> Receipt:
    async with connect(cluster_options) as cluster:
        await cluster.agree_as_loader()
        return await load(cluster, files, options, cluster_options.wall, progress)

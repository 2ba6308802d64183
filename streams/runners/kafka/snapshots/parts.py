"""A snapshot in its topic: each run is a part, with a record for each page, and the manifest is one more."""

import secrets
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing, closing
from itertools import islice
from pathlib import Path

from geosim.streams.model import codec
from geosim.streams.model.entries import Snapshot, SnapshotPart
from geosim.streams.runners.kafka.adapter.connection import Access, Partition
from geosim.streams.runners.kafka.adapter.reader import LostRecordsError, Reader
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.store.disk.runs import StoredRun
from geosim.streams.store.shard import Manifest, Shard
from geosim.streams.store.shard_builder import ShardBuilder

MANIFEST_RUN = -1
RECORD_BYTES = 500_000
RECORDS_AT_ONCE = 32


async def upload(
    writer: Writer, partition: Partition, shard: Shard, uploaded: dict[StoredRun, SnapshotPart], now_ms: int
) -> tuple[SnapshotPart, ...]:
    """Writes a shard's last checkpoint, less the runs that are `uploaded` already, and brings those up to date."""
    with shard.last_checkpoint() as (manifest, runs):
        for run in uploaded.keys() - runs:
            del uploaded[run]
        for run in runs:
            if run.rows and run not in uploaded:
                uploaded[run] = await _write_part(writer, partition, run.number, run.all_pages(), now_ms)
    pieces = (manifest[start : start + RECORD_BYTES] for start in range(0, len(manifest), RECORD_BYTES))
    return (*uploaded.values(), await _write_part(writer, partition, MANIFEST_RUN, pieces, now_ms))


async def _write_part(
    writer: Writer, partition: Partition, run: int, values: Iterable[bytes], now_ms: int
) -> SnapshotPart:
    label, numbered = secrets.token_hex(8), enumerate(values)
    written, count = [], 0
    while some := [(f"{label}/{index}".encode(), value) for index, value in islice(numbered, RECORDS_AT_ONCE)]:
        written.append(await writer.write(partition, some))
        count += len(some)
    return SnapshotPart(run, label, count, start=written[0].start, end=written[-1].end, written_at=now_ms)


async def download(access: Access, topic: str, snapshot: Snapshot, path: Path) -> None:
    """Builds the shard in an empty folder. Raises `UnavailableError` if the topic no longer has all of it."""
    manifest = await read_manifest(access, topic, snapshot)
    runs = [part for part in snapshot.parts if part.run != MANIFEST_RUN]
    with closing(ShardBuilder(path)) as builder:
        async with aclosing(_records(access, topic, snapshot, runs)) as pages:
            async for part, page in pages:
                builder.run(part.run).append_page(page)
        builder.finish(manifest)


async def read_manifest(access: Access, topic: str, snapshot: Snapshot) -> Manifest:
    parts = [part for part in snapshot.parts if part.run == MANIFEST_RUN]
    pieces = [piece async for _, piece in _records(access, topic, snapshot, parts)]
    return codec.decode(b"".join(pieces), Manifest, f"A snapshot in {topic}")


async def _records(
    access: Access, topic: str, snapshot: Snapshot, parts: Sequence[SnapshotPart]
) -> AsyncGenerator[tuple[SnapshotPart, bytes]]:
    """Each part's records once and in order, though the topic may have repeats and other writers' between them."""
    partition = Partition(topic, snapshot.shard)
    gone = UnavailableError(f"The snapshot of shard {snapshot.shard} is no longer whole in {topic}.")
    by_label = {part.label.encode(): part for part in parts}
    next_index = dict.fromkeys(by_label, 0)
    positions = {partition: 0}
    async with Reader(access, positions, {topic: snapshot.topic_id}) as reader:
        while unread := [part for label, part in by_label.items() if next_index[label] < part.records]:
            if any(part.end <= positions[partition] for part in unread):
                raise gone
            positions[partition] = max(positions[partition], min(part.start for part in unread))
            try:
                batch = await reader.read()
            except LostRecordsError:
                raise gone from None
            for record in (record for fetched in batch for record in fetched.records):
                label, _, index = (record.key or b"").partition(b"/")
                if label in by_label and int(index) == next_index[label]:
                    next_index[label] += 1
                    yield by_label[label], bytes(record.value)

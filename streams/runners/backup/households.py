"""Households in a backup. Groups follow from the rows, but ids depend on the past, so they are carried along."""

from collections.abc import Iterator

import msgspec

from geosim.scoring.arrays import Keys, among
from geosim.scoring.households.ids import Households
from geosim.streams.model import codec
from geosim.streams.model.frames import shard_of
from geosim.streams.model.household_answers import HouseholdRecord
from geosim.streams.runners.backup.archive import ArchiveReader, ArchiveWriter
from geosim.streams.runners.kafka.adapter.connection import Connection, Partition
from geosim.streams.runners.kafka.adapter.reader import Reader
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runners.kafka.output import read_into

FILE = "households"
ROWS_AT_ONCE = 50_000


def add_to(archive: ArchiveWriter, table: Households, forgotten: Keys) -> None:
    archive.add(FILE, ((0, codec.encode(part)) for part in _parts(table.take(~among(table.device, forgotten)))))


def read_from(archive: ArchiveReader) -> Households:
    return Households.join([codec.decode(data, Households, "The backup") for _, data in archive.records(FILE)])


async def read_topic(connection: Connection, topic: str) -> Households:
    found, parts = await connection.describe([topic]), []
    for partition, end in sorted((await connection.offsets(found)).items()):
        latest: dict[str, HouseholdRecord | None] = {}
        async with Reader(connection.access, {partition: 0}, {topic: found[topic].id}) as reader:
            while reader.positions[partition] < end:
                read_into(latest.__setitem__, await reader.read(), HouseholdRecord)
        parts.append(HouseholdRecord.table(filter(None, latest.values())))
    return Households.join(parts)


async def write_topic(writer: Writer, topic: str, partitions: int, table: Households) -> None:
    partition = shard_of(table.device, partitions)
    for number in range(partitions):
        for part in _parts(table.take(partition == number)):
            messages = [(record.device.encode(), msgspec.json.encode(record)) for record in HouseholdRecord.of(part)]
            await writer.write(Partition(topic, number), messages)


def _parts(table: Households) -> Iterator[Households]:
    return (table.take(slice(start, start + ROWS_AT_ONCE)) for start in range(0, len(table.device), ROWS_AT_ONCE))

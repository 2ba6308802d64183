"""Takes a backup. It only reads: workers and other commands go on meanwhile."""

from collections.abc import AsyncIterator, Iterable
from contextlib import closing
from pathlib import Path
from typing import Protocol

from geosim.scoring.households.ids import Households
from geosim.streams.model.entries import ErasureBatch, Setup, Snapshot
from geosim.streams.model.frames import Position
from geosim.streams.runners.backup import households
from geosim.streams.runners.backup.archive import ArchiveWriter, Description
from geosim.streams.runners.backup.shard_files import ShardRecords
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runners.kafka.sources import input_positions
from geosim.streams.runtime.clock import now_ms
from geosim.streams.store.control import Control, Message, decode_entry
from geosim.streams.store.disk.database import Database
from geosim.streams.store.shard import Shard


class Source(Protocol):
    @property
    def control(self) -> Control: ...

    @property
    def first_slot(self) -> int: ...

    async def control_records(self) -> Iterable[Message]:
        """The control log as it is now."""

    def shards(self) -> AsyncIterator[Shard]:
        """In order, and none older than the last `control_records`. Each is of use only until the next."""

    async def households(self) -> Households | None:
        """None if it keeps none."""


class StoreSource:
    def __init__(self, engine: Engine, path: Path) -> None:
        self._engine, self._path, self.control = engine, path, engine.control
        self.first_slot = engine.span().first

    async def control_records(self) -> list[Message]:
        with closing(Database(self._path / "control", read_only=True)) as database:
            return list(database.records())

    async def shards(self) -> AsyncIterator[Shard]:
        self._engine.catch_up()
        for shard in self._engine.shards.held.values():
            yield shard

    async def households(self) -> Households | None:
        return self._engine.stored_households.read().table if self._engine.keeps_households else None


async def back_up(source: Source, archive: ArchiveWriter) -> Description:
    # The control log comes first, as it must not record a load whose rows the shards lack.
    taken_at, setup = now_ms(), source.control.setup
    assert setup
    records = _current(await source.control_records(), source)
    ids = await source.households()  # Before the rows, so that no id comes of rows that the backup lacks.
    rows = newest = 0
    marks: list[dict[str, Position]] = []
    async for shard in source.shards():
        archive.add(f"shard-{len(marks)}", content := ShardRecords(shard, source.first_slot, source.control.erasures))
        rows, newest = rows + sum(content.rows.values()), max(newest, shard.state.newest)
        marks.append(shard.state.ledger.marks)
    # Erasures are read again, as a shard forgets a retraction once the log has it.
    later = _current(await source.control_records(), source)
    records |= {key: value for key, value in later.items() if isinstance(decode_entry(value), ErasureBatch)}
    archive.add("control", ((0, value) for value in records.values()))
    if ids is not None:
        households.add_to(archive, ids, source.control.erasures.forgotten)
    description = Description(
        taken_at=taken_at,
        setup=setup,
        rows=rows,
        newest=newest,
        positions=input_positions(marks),
        can_split=not any(within for some in marks for _, within in some.values()),
        sizes=archive.sizes,
    )
    archive.finish(description)
    return description


def _current(log: Iterable[Message], source: Source) -> dict[bytes, bytes]:
    """The records that count, less those that belong to one cluster's topics."""
    found: dict[bytes, bytes | None] = {}

    async def read_back(key: bytes) -> bytes:
        return found[key] or b""

    control = Control(read_back)
    for key, value in log:
        control.apply(key, value)
        found[key] = value
    found.update(control.cleanup(source.first_slot))
    local = Setup | Snapshot
    return {key: value for key, value in found.items() if value and not isinstance(decode_entry(value), local)}

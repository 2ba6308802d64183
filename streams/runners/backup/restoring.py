"""Restores a backup into a new store or a new cluster. The settings come last, so one that has them is whole."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from geosim.streams.model.entries import Entry, Setup, Snapshot, StoreWindow
from geosim.streams.model.settings import Settings, parse_window
from geosim.streams.runners.backup import households, shard_files
from geosim.streams.runners.backup.archive import ArchiveReader
from geosim.streams.runners.embedded.control_log import ControlLog as StoreControlLog
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runners.embedded.households import Saved
from geosim.streams.runners.kafka.adapter import admin
from geosim.streams.runners.kafka.adapter.connection import Access, Connection, Partition
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runners.kafka.control_log import ControlLog
from geosim.streams.runners.kafka.snapshots import parts
from geosim.streams.runners.kafka.sources import CommitNote, parse_source
from geosim.streams.runners.kafka.topics import Topics, prepare, wait_for_leaders
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.tasks import run_without_loop, together
from geosim.streams.store.control import decode_entry
from geosim.streams.store.disk.folder import EMBEDDED, Folder
from geosim.streams.store.shard import Shard

_UNKNOWN_TIME = 0
"""Snapshots are dated by the cluster's clock, not this machine's. Workers soon renew one that is so old."""


def new_settings(archive: ArchiveReader, partitions: int | None, window: str | None) -> Settings:
    """The backup's, with what is given in their place. The first worker names the input topics."""
    old = archive.description.setup.settings
    if partitions and partitions % old.partitions:
        raise GeosimError(f"--partitions must be a multiple of the backup's {old.partitions}.")
    if partitions not in (None, old.partitions) and not archive.description.can_split:
        raise GeosimError("The backup was taken in mid-load, so its shards cannot be split: finish that load first.")
    slots = parse_window(window) if window else old.window
    changed = {"partitions": partitions or old.partitions, "window": slots, "inputs": None}
    return msgspec.structs.replace(old, households=households.FILE in archive.description.sizes, **changed)


def restore_store(archive: ArchiveReader, settings: Settings, path: Path) -> None:
    draft = path / "restoring"
    if path.exists() and any(one != draft for one in path.iterdir()):
        raise GeosimError(f"The folder {path} is not empty: restore into a new one.")
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.rmtree(draft, ignore_errors=True)
    try:
        _build_store(archive, settings, draft)
        # The label makes the folder a store.
        for part in sorted(draft.iterdir(), key=lambda part: part.name == "geosim.json"):
            part.rename(path / part.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _build_store(archive: ArchiveReader, settings: Settings, path: Path) -> None:
    with closing(Folder(path, create=True)) as folder:
        folder.claim(EMBEDDED)
        for number, built in _shards(archive, settings.partitions, path):
            built.rename(folder.shard(number))
        if "secret" in archive.description.sizes:
            [(_, secret)] = archive.records("secret")
            folder.write("secret", secret)
        with closing(StoreControlLog(path / "control")) as log:
            log.write([*_entries(archive), Setup(settings, EMBEDDED, version=archive.description.setup.version)])
    with closing(Engine(path, create=False)) as engine:
        run_without_loop(engine.purge())
        if settings.households:  # After the purge, which would need the secret to regroup.
            engine.stored_households.write(Saved(households.read_from(archive)))


async def restore_cluster(archive: ArchiveReader, settings: Settings, access: Access, topics: Topics) -> None:
    """An unfinished restore keeps workers out, and can be run again."""
    entries = [entry for entry in _entries(archive) if not isinstance(entry, StoreWindow)]
    async with Connection(access) as connection, Writer(access) as writer:
        await _require_unused(connection, writer, topics)
        found, _ = await prepare(
            connection, topics, settings.partitions, settings.window, households=settings.households
        )
        if settings.households:
            await households.write_topic(writer, topics.households, settings.partitions, households.read_from(archive))
        for partition, end in (await connection.offsets({topics.rows: found[topics.rows]})).items():
            if end < shard_files.FIRST_OFFSET:
                await writer.write(partition, [(None, None)])

        snapshots = []
        with TemporaryDirectory(prefix="geosim-restore") as scratch:
            for number, built in _shards(archive, settings.partitions, Path(scratch)):
                with closing(Shard(built)) as shard:
                    written = await parts.upload(writer, Partition(topics.snapshots, number), shard, {}, _UNKNOWN_TIME)
                position, topic_id = (shard.state.offset, shard.state.epoch), found[topics.snapshots].id
                snapshots.append(Snapshot(number, *position, _UNKNOWN_TIME, topic_id, written, version=(1, 0)))

        await _set_input_positions(connection, topics, found[topics.rows].id, archive.description.positions)
        async with ControlLog(connection, writer, topics.control, found[topics.control]) as log, together() as tasks:
            tasks.start(log.follow())
            await log.write([*entries, *map(log.control.winning, snapshots)])
            # A store's settings give way to the first worker's, but for those that rows depend on.
            was_store = archive.description.setup.log == EMBEDDED
            await log.write([Setup(settings, found[topics.rows].id, version=(0, 0) if was_store else (1, 0))])


async def _set_input_positions(
    connection: Connection, topics: Topics, cluster_id: str, positions: dict[str, int]
) -> None:
    """This only saves time: workers that read from further back would have their repeats dropped."""
    sources = {parse_source(source): offset for source, offset in positions.items()}
    found = await connection.describe({partition.topic for partition, _ in sources}) if sources else {}
    offsets = {
        partition: (offset, msgspec.json.encode(CommitNote(cluster_id, topic_id, 0)).decode())
        for (partition, topic_id), offset in sources.items()
        if partition.topic in found and found[partition.topic].id == topic_id
    }
    if offsets:
        await admin.set_group_offsets(connection.access, topics.prefix, offsets)


async def _require_unused(connection: Connection, writer: Writer, topics: Topics) -> None:
    found = await connection.describe([topics.rows, topics.control])
    found = await wait_for_leaders(connection, set(found)) if found else {}
    ends = await connection.offsets(found)
    is_used = any(end > shard_files.FIRST_OFFSET for partition, end in ends.items() if partition.topic == topics.rows)
    if topics.control in found:
        async with ControlLog(connection, writer, topics.control, found[topics.control]) as log:
            is_used |= log.control.setup is not None
    if is_used:
        raise GeosimError(f"There is a cluster with the prefix {topics.prefix} already: restore with another --prefix.")


def _entries(archive: ArchiveReader) -> list[Entry]:
    return [decode_entry(value) for _, value in archive.records("control")]


def _shards(archive: ArchiveReader, partitions: int, scratch: Path) -> Iterator[tuple[int, Path]]:
    """Each new shard's number and files, which go once the next is asked for."""
    children = partitions // archive.description.setup.settings.partitions
    whole, piece = scratch / "whole", scratch / "piece"
    for first in range(0, partitions, children):
        shard_files.build(archive.records(f"shard-{first // children}"), whole)
        if children == 1:
            yield first, whole
        else:
            with closing(Shard(whole)) as parent:
                for number in range(first, first + children):
                    shard_files.split_off(parent, number, partitions, piece, is_first=number == first)
                    yield number, piece
                    shutil.rmtree(piece, ignore_errors=True)
        shutil.rmtree(whole, ignore_errors=True)

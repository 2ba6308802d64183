"""`geosim backup` and `geosim restore`."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from geosim.streams.analysis.reports.output import json_lines, say, time_text
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli import from_options, options

if TYPE_CHECKING:
    from geosim.streams.model.settings import Settings
    from geosim.streams.runners.backup.archive import Description


@click.command()
@click.argument("destination", metavar="DEST")
@options.several(options.data, options.broker, options.prefix, options.login, options.secret, options.as_json)
def backup(destination: str, as_json: bool, **given: Any) -> None:
    """Back up a store or a cluster, running or not, to a new folder or an s3:// address."""
    import asyncio

    from geosim.streams.runners.backup.archive import ArchiveWriter
    from geosim.streams.runners.backup.backing_up import StoreSource, back_up
    from geosim.streams.runners.backup.cluster_source import cluster_source
    from geosim.streams.runners.backup.location import location_at

    async def from_cluster() -> "Description":
        async with cluster_source(from_options.access(given), from_options.topics(given)) as source:
            return await back_up(source, archive)

    origin, archive = options.either(given, "data", "broker"), ArchiveWriter(location_at(destination))
    note = "It does not hold the secret, without which it is of no use: keep that safe too."
    if origin == "broker":
        description = asyncio.run(from_cluster())
    else:
        with closing(from_options.engine(given, create=False)) as engine:
            if (own_secret := given["data"] / "secret").exists() and archive.location.is_local:
                archive.add("secret", [(0, own_secret.read_bytes())])
                note = "Like the store, it holds the secret that the store made for itself: do not share it."
            description = asyncio.run(back_up(StoreSource(engine, given["data"]), archive))
    done = f"{description.rows:,} rows were backed up to {archive.location.name}."
    _show(description, description.setup.settings, [done, note], as_json=as_json)


@click.command()
@click.argument("source", metavar="SRC")
@options.several(options.data, options.broker, options.prefix, options.login, options.replication, options.inputs)
@options.option("--partitions", type=click.IntRange(1, 1024), help="A multiple of the backup's.  [default: the same]")
@options.option("--window", metavar="10d|all", help="How long sightings count.  [default: as in the backup]")
@options.several(options.secret, options.as_json)
def restore(source: str, as_json: bool, **given: Any) -> None:
    """Restore a backup into a new store, or into a new cluster before its workers start."""
    import asyncio

    from geosim.streams.runners.backup import restoring
    from geosim.streams.runners.backup.archive import ArchiveReader
    from geosim.streams.runners.backup.location import location_at
    from geosim.streams.runtime.clock import now_ms
    from geosim.streams.wall.keys.hashing import Secret

    target, archive = options.either(given, "data", "broker"), ArchiveReader(location_at(source))
    description, settings = archive.description, restoring.new_settings(archive, given["partitions"], given["window"])
    if given["secret"] and Secret(given["secret"]).fingerprint != settings.secret:
        raise GeosimError("The secret is not the one that the backup was made with.")
    taken = f"{time_text(description.taken_at)} UTC"
    notes = [f"{description.rows:,} rows were restored, with the campaigns, holdouts and erasures of {taken}."]
    if target == "data":
        restoring.restore_store(archive, settings, given["data"])
    else:
        if description.rows and description.newest < settings.span(now_ms()).first:
            raise GeosimError(
                "All the backup's rows are older than the window, which ends now: give a longer --window."
            )
        asyncio.run(
            restoring.restore_cluster(archive, settings, from_options.access(given), from_options.topics(given))
        )
        if inputs := description.setup.settings.inputs:
            flags = " ".join(f"--input {topic}={exchange}".rstrip("=") for topic, exchange in inputs.items())
            notes.append(f"Workers with {flags} go on where the backup stood.")
    notes.append(
        "Devices that were forgotten since then are back. To carry those erasures over, set GEOSIM_OLD_SECRET to the "
        "same secret and run `geosim inherit-erasures --old-url OLD --url NEW` (or --old-data, --data)."
    )
    _show(description, settings, notes, as_json=as_json)


def _show(description: "Description", settings: "Settings", notes: list[str], *, as_json: bool) -> None:
    from geosim.streams.model.settings import window_text

    if not as_json:
        say("\n".join(notes))
        return
    figures = {"taken_at": description.taken_at, "rows": description.rows, "bytes": sum(description.sizes.values())}
    json_lines([figures | {"partitions": settings.partitions, "window": window_text(settings.window), "notes": notes}])


COMMANDS = [backup, restore]

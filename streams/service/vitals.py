"""One process's figures, from its shards and its meter."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from geosim.scoring.slots import SLOT_MS
from geosim.streams.model.keys import key_text
from geosim.streams.model.monitoring_answers import ShardVitals, Vitals
from geosim.streams.service.meter import Meter
from geosim.streams.store.disk.folder import Folder
from geosim.streams.store.shards import Shards


def vitals_of(name: str, meter: Meter, shards: Shards, folder: Folder, log_ends: Mapping[int, int]) -> Vitals:
    held = [
        ShardVitals(
            shard=number,
            recovering=number in shards.recovering,
            behind=max(0, log_ends.get(number, 0) - shard.state.offset),
            saved_at=shard.saved_at,
            unsaved_rows=shard.unsaved_rows,
            stored_rows=sum(run[1] for runs in shard.state.runs.values() for run in runs),
            disk_bytes=_size(folder.shard(number)),
            newest=shard.state.newest * SLOT_MS or None,
            devices=(census := shard.state.census).devices,
            locations=census.locations,
            edges=census.edges,
            crowded_locations=len(census.crowded),
            over_limit_devices=len(census.over_limit),
            device_degrees=census.device_degrees.bins,
            location_degrees=census.location_degrees.bins,
            busiest={key_text(key): devices for devices, key in census.location_degrees.highest},
        )
        for number, shard in sorted(shards.held.items())
    ]
    counted = dict(meter.totals), meter.history(), meter.verdicts()
    return Vitals(name, None, held, {}, 0, meter.read_at, *counted)


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # The store deletes files as it compacts.
            total += path.stat().st_size
    return total

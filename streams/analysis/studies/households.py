"""`geosim study households`: their sizes, how well their ids last, and how well they fit known homes."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from geosim.scoring.arrays import Ints, Keys, find
from geosim.scoring.households.grouping import Groups, group_visits
from geosim.scoring.slots import SLOT_MS, UNDATED, Span
from geosim.scoring.studies.households import accuracy, last_days
from geosim.streams.analysis.reports.charts import axis, bars
from geosim.streams.analysis.studies.data import PASSING_SECRET, Data, Report
from geosim.streams.model.section import Section
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.keys.hashing import Secret


def study(data: Data, labels: tuple[Keys, Ints] | None, days: int, window: int | None) -> Report:
    """Labels are distinct devices and a number for each one's home. The window is in slots."""
    visits, last = data.visits, int(data.visits.slot.max())
    found = group_visits(visits.within(Span(last - window + 1 if window else UNDATED)), data.limits)
    parts = [_sizes(found), _churn(data, days, window), *([_accuracy(found, *labels)] if labels else [])]
    return Report({name: value for result, _ in parts for name, value in result.items()}, [part for _, part in parts])


def _sizes(found: Groups) -> tuple[dict[str, Any], Section]:
    members = np.bincount(found.group)
    sizes, counts = (column.tolist() for column in np.unique(members[members > 0], return_counts=True))
    result = {
        "devices": len(found.device),
        "households": sum(counts),
        "sizes": [{"size": size, "households": count} for size, count in zip(sizes, counts, strict=True)],
    }
    text = (
        f"{len(found.device):,} devices are in {sum(counts):,} households. Many of one device mean that devices are "
        "seldom seen at home: try a longer window. Each cleared cookie counts as a device."
    )
    rows = [[size, count, size * count / len(found.device)] for size, count in zip(sizes, counts, strict=True)]
    chart = bars(list(map(str, sizes)), {"households": counts}, axis("households"))
    return result, Section("Sizes", text, ["devices", "households", "share of devices"], rows, chart)


def _churn(data: Data, days: int, window: int | None) -> tuple[dict[str, Any], Section]:
    cipher = Secret(PASSING_SECRET).households.keys_of_blocks
    found = list(last_days(data.visits, days, window, cipher, data.limits))
    header = ["until", "devices", "kept", "merges", "splits"]
    rows = [[_end_of(day.last_slot), day.devices, day.kept / day.devices, day.merges, day.splits] for day in found]
    kept = sum(day.kept for day in found) / sum(day.devices for day in found) if found else None
    text = (
        "Of the devices that were in the window a day earlier, the share that kept their household's id. It is "
        "lower while the window is still filling."
        if found
        else "Churn needs visits on at least two days."
    )
    result = {"kept": kept, "days": [dict(zip(header, row, strict=True)) for row in rows]}
    return result, Section("Daily churn", text, header, rows)


def _accuracy(found: Groups, devices: Keys, homes: Ints) -> tuple[dict[str, Any], Section]:
    is_held, at = find(devices, found.device)
    if not len(at) or np.bincount(homes[is_held]).max() < 2:
        raise GeosimError("No two labelled devices of one home are in the data, so there is nothing to judge by.")
    result = {"labelled": len(at), **accuracy(found.group[at], homes[is_held])._asdict()}
    text = (
        f"By pairs of the {len(at):,} labelled devices that are in the data. Precision is the share of pairs in one "
        "household that have one label, and recall the reverse. Labels for only a few homes flatter precision, as "
        "a pair with an unlabelled device is not judged."
    )
    return result, Section("Against your labels", text, list(result), [list(result.values())])


def _end_of(slot: int) -> str:
    return f"{datetime.fromtimestamp((slot + 1) * SLOT_MS / 1000, UTC):%Y-%m-%dT%H:%MZ}"

"""Audiences as files, and as raw ids for a platform that takes nothing else."""

import csv
import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from geosim.streams.model.campaign_answers import Member
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.client import Client

if TYPE_CHECKING:
    from geosim.streams.files.source import FileOptions

_FORMULA_STARTS = ("=", "+", "-", "@")


def writer_for(path: Path) -> Callable[[Sequence[Member]], list[str]]:
    """What writes members to this file, and returns sentences for the receipt."""
    if (write := {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())) is None:
        raise GeosimError("The file to write must end in .csv or .parquet.")
    return partial(write, path)


def resolve(
    client: Client,
    members: Sequence[Member],
    files: Sequence[str],
    options: "FileOptions",
    wall: WallSettings,
    min_size: int,
) -> tuple[list[Member], int]:
    """The members under the raw ids that the files know them by, and how many were left out for a refusal.

    Only the ids of members are remembered, and only until this returns.
    """
    from geosim.streams.files.identified import permitted_ids

    wanted = {member.device for member in members}
    found: dict[str, str] = {}
    barred: set[str] = set()
    refused: set[str] = set()
    for batch in permitted_ids(files, options, wall):
        keys = {raw: key for raw, key in zip(batch.ids, client.keys(batch.ids), strict=True) if key in wanted}
        found |= {keys[raw]: raw for raw in keys.keys() & batch.permitted}
        barred |= {keys[raw] for raw in keys.keys() - batch.permitted}
        refused |= {keys[raw] for raw in keys.keys() & batch.refused}
    usable = found.keys() - refused
    if len(usable) < min_size:
        raise GeosimError(
            f"{len(usable):,} of the {len(members):,} members were found in these files, and an export needs "
            f"{min_size:,}: give more logs, or set --min-size."
        )
    resolved = [Member(found[member.device], member.strength) for member in members if member.device in usable]
    return resolved, len((barred | refused) - usable)


def csv_text(members: Sequence[Member]) -> str:
    # A raw id is whatever a sender wrote, and a spreadsheet would run one that starts like a formula.
    rows = (("'" * one.device.startswith(_FORMULA_STARTS) + one.device, one.strength) for one in members)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([("device", "strength"), *rows])
    return text.getvalue()


def _write_csv(path: Path, members: Sequence[Member]) -> list[str]:
    risky = sum(member.device.startswith(_FORMULA_STARTS) for member in members)
    path.write_text(csv_text(members), encoding="utf-8", newline="")
    quoted = [f"{risky:,} ids start like a formula and got a leading apostrophe; Parquet keeps them exact."]
    return [f"{len(members):,} rows were written to {path}.", *(quoted if risky else [])]


def _write_parquet(path: Path, members: Sequence[Member]) -> list[str]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {"device": [one.device for one in members], "strength": [one.strength for one in members]}
    pq.write_table(pa.table(columns, pa.schema({"device": pa.string(), "strength": pa.float64()})), path)
    return [f"{len(members):,} rows were written to {path}."]

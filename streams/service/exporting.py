"""Audiences as files, and as raw ids for a platform that takes nothing else."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from geosim.scoring.arrays import among, find
from geosim.streams.files.identified import permitted_ids
from geosim.streams.files.source import FileOptions
from geosim.streams.model.campaign_answers import Member
from geosim.streams.model.keys import key_text, parse_keys
from geosim.streams.model.refusals import NEVER, Refusals
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service import tables
from geosim.streams.service.arrow import slices, table_of
from geosim.streams.service.client import Client
from geosim.streams.wall.rules.ids import form_and_value


def resolve(
    client: Client,
    members: Sequence[Member],
    files: Sequence[str],
    options: FileOptions,
    wall: WallSettings,
    min_size: int,
) -> tuple[list[Member], int]:
    """The members under the raw ids that the files know them by, and how many were left out for a refusal.

    Only the ids of members are remembered, and only until this returns.
    """
    keys = np.sort(parse_keys(member.device for member in members))
    raw_ids: dict[int, str] = {}
    last_permitted, refusals = np.full(len(keys), NEVER), Refusals()
    for batch in permitted_ids(files, options, wall):
        batch_keys = parse_keys(client.keys(batch.ids.values))
        raw_ids |= {int(batch_keys[at]): batch.ids.values[at] for at in among(batch_keys, keys).nonzero()[0].tolist()}
        device = batch_keys[batch.ids.codes]
        is_member, member = find(device, keys)
        permitted, refusal = batch.permitted[is_member], batch.refusal & is_member
        np.maximum.at(last_permitted, member[permitted], batch.slot[is_member][permitted])
        refusals = refusals.extended(device[refusal], batch.slot[refusal])
    # A member with no permitted event has the slot NEVER, which counts as covered.
    usable = {key_text(key): raw_ids[key] for key in keys[~refusals.cover(keys, last_permitted)].tolist()}
    if len(usable) < min_size:
        raise GeosimError(
            f"{len(usable):,} of the {len(members):,} members were found in these files, and an export needs "
            f"{min_size:,}: give more logs, or set --min-size."
        )
    resolved = [replace(member, device=usable[member.device]) for member in members if member.device in usable]
    return resolved, len(raw_ids) - len(usable)


def member_table(members: Sequence[Member], *, id_forms: bool = False) -> pa.Table:
    """With `id_forms`, a raw id loses its prefix, and the column `form` says what kind of id it is."""
    table = table_of(members, Member)
    if not id_forms:
        return table
    pairs = [form_and_value(member.device) for member in members]
    forms, values = (pa.array([pair[at] for pair in pairs], pa.string()) for at in (0, 1))
    return table.set_column(0, "device", values).append_column("form", forms)


def csv_text(members: Sequence[Member]) -> str:
    rows = (tables.csv_rows(member_table(some)).decode() for some in slices(members))
    return "".join([tables.csv_header(member_table([]).schema).decode(), *rows])


def write_members(path: Path, members: pa.Table) -> list[str]:
    """Returns sentences for the receipt."""
    with tables.table_writer(path, members.schema) as write:
        write(members)
    notes = [f"{len(members):,} rows were written to {path}."]
    if path.suffix.lower() == ".csv" and (risky := tables.formula_count(members["device"])):
        notes.append(f"{risky:,} ids start like a formula and got a leading apostrophe; Parquet keeps them exact.")
    return notes

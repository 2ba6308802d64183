"""The `audience` command."""

from pathlib import Path
from typing import Any

import click

from geosim.streams.analysis.reports.output import json_lines, say, table
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import option
from geosim.streams.ui.cli.output_files import output_option

MEMBERS_SHOWN = 20


@click.command()
@click.argument("name")
@click.argument("more_files", nargs=-1, metavar="")
@output_option("--out", help="Write a .csv or a .parquet file.")
@option("--resolve", multiple=True, metavar="FILE...", help="Give raw ids, found in your own logs or id lists.")
@option("--id-forms", is_flag=True, help="With --resolve, give each id's form (ifa, buyeruid, ...) in its own column.")
@option("--min-size", type=click.IntRange(0), default=100, help="Refuse a smaller audience.")
@options.several(options.targeted, options.reading, options.target, options.as_json)
def audience(
    name: str,
    more_files: tuple[str, ...],
    out: Path | None,
    resolve: tuple[str, ...],
    id_forms: bool,
    min_size: int,
    targeted: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Export a campaign's audience, strongest first."""
    from geosim.streams.service import exporting, tables

    if more_files and not resolve:
        raise click.UsageError("Give one campaign's name.")
    if id_forms and not resolve:
        raise click.UsageError("--id-forms needs --resolve: a key does not tell what form of id it was made from.")
    if out:
        tables.checked_path(out)
    with from_options.client(given) as client:
        found = client.audience(
            name, targeted=from_options.id_list(targeted).ids if targeted else (), min_size=min_size
        )
        members, size = found.members, len(found.members)
        beyond = "the seeds and the targeted list" if targeted else "the seeds"
        notes = [f"The audience has {size:,} members, of which {found.added_reach:,} are beyond {beyond}."]
        if resolve:
            reading = from_options.file_options(given), from_options.wall_settings(given)
            members, refused = exporting.resolve(client, members, (*resolve, *more_files), *reading, min_size)
            share = f"{len(members):,} of them ({len(members) / max(size, 1):.1%})"
            notes.append(f"{share} were resolved to ids; {refused:,} more were found but have refused.")

    rows = exporting.member_table(members, id_forms=id_forms)
    if out:
        notes += exporting.write_members(out, rows)
    elif as_json:
        json_lines(rows.to_pylist())
    else:
        table((list(row.values()) for row in rows[:MEMBERS_SHOWN].to_pylist()), rows.column_names)
        if len(members) > MEMBERS_SHOWN:
            notes.append(f"These are the first {MEMBERS_SHOWN}: --out or --json gives all.")
    if out and as_json:
        json_lines([{"audience": size, "written": len(members), "added_reach": found.added_reach}])
    for note in notes:
        say(note, err=as_json)


COMMANDS = [audience]

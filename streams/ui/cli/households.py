"""The `households` command."""

from pathlib import Path
from typing import Any

import click

from geosim.streams.analysis.reports.output import json_lines, say, table, time_text
from geosim.streams.model.household_answers import HouseholdEvent, HouseholdExplanation, HouseholdMember
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import option
from geosim.streams.ui.cli.output_files import output_option


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@option("--keys", is_flag=True, help="The arguments are keys, not raw ids.")
@output_option("--out", help="Write a .parquet or .csv file.")
@option("--explain", is_flag=True, help="Show why each of these devices is in its household.")
@option("--events", is_flag=True, help="Show the latest merges and splits.")
@options.several(options.target, options.as_json)
def households(
    ids: tuple[str, ...], keys: bool, out: Path | None, explain: bool, events: bool, as_json: bool, **given: Any
) -> None:
    """Give the household of every device, or of these: device, household, kind."""
    if explain and (out or not ids):
        raise click.UsageError("--explain needs at least one ID, and writes no file.")
    if events and (ids or out):
        raise click.UsageError("--events takes no ID, and writes no file.")
    raw, keyed = ((), ids) if keys else (ids, ())
    with from_options.client(given) as client:
        if out:
            written = client.write_households(out, raw or None, keys=keyed or None)
            if as_json:
                json_lines([{"devices": written}])
            else:
                say(f"The households of {written:,} devices were written to {out}.")
        elif explain:
            explained = [client.explain_household(key=one) if keys else client.explain_household(one) for one in ids]
            (json_lines if as_json else _show_explanations)(explained)
        elif events:
            (json_lines if as_json else _show_events)(client.household_events())
        else:
            for members in client.household_pages(raw or None, keys=keyed or None):
                (json_lines if as_json else _show_members)(members)


def _show_members(members: list[HouseholdMember]) -> None:
    rows = ((one.device, one.household or "none", one.kind or "") for one in members)
    table(rows, ["device", "household", "kind"])


def _show_events(events: list[HouseholdEvent]) -> None:
    rows = ((time_text(one.at), one.event, one.previous, one.household) for one in events)
    table(rows, ["time (UTC)", "event", "from", "to"])


def _show_explanations(explanations: list[HouseholdExplanation]) -> None:
    for found in explanations:
        household = f"the household {found.household}, of {len(found.members)}" if found.household else "no household"
        say(f"{found.device} is in {household}. {found.reason}")
        if found.locations:
            say()
            stays = (
                (one.location, one.weight, one.share, time_text(one.first), time_text(one.last))
                for one in found.locations
            )
            table(stays, ["its location", "weight as a home", "share", "first (UTC)", "last (UTC)"])
        if found.links:
            say()
            links = ((one.device, one.host, one.strength, " ".join(one.locations)) for one in found.links)
            table(links, ["device", "host", "strength", "shared locations"])
        say()


COMMANDS = [households]

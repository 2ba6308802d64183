"""Commands that ask: `key`, `neighbours` and `status`."""

from typing import Any

import click
import msgspec

from geosim.streams.analysis.reports.output import json_lines, say, table
from geosim.streams.model.answers import Status
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import option


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@options.target
@options.as_json
def key(ids: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Print the keys of device ids. Given the secret, it needs no store or worker."""
    if given["secret"] is not None:
        from geosim.streams.model.keys import key_texts
        from geosim.streams.service.checks import checked_ids
        from geosim.streams.wall.keys.hashing import Secret

        keys = key_texts(Secret(given["secret"]).devices.keys(checked_ids(ids)))
    elif given["data"] is None and given["url"] is None:
        raise click.UsageError("Set GEOSIM_SECRET, or give --data or --url.")
    else:
        with from_options.client(given) as client:
            keys = client.keys(ids)
    if as_json:
        json_lines({"device": one} for one in keys)
    else:
        table([one] for one in keys)


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@option("--metric", default="match", help="One of those in docs/metrics.md.")
@option("--timing", default="any", metavar="any|2h|12h|day|slot", help="When two visits to a location match.")
@option("--top", type=int, default=10, help="How many neighbours; 0 for all.")
@option("--keys", is_flag=True, help="The arguments are keys, not raw ids.")
@options.target
@options.as_json
def neighbours(
    ids: tuple[str, ...], metric: str, timing: str, top: int, keys: bool, as_json: bool, **given: Any
) -> None:
    """List the devices that share locations with these, strongest first."""
    with from_options.client(given) as client:
        lists = client.neighbours_of(
            () if keys else ids, keys=ids if keys else (), metric=metric, timing=timing, top=top
        )
    if as_json:
        json_lines(lists)
        return
    for number, found in enumerate(lists):
        if number:
            say()
        if not found.neighbours:
            say(f"{found.device} has no neighbours in the window.")
            continue
        say(f"Neighbours of {found.device} by {found.metric}:")
        rows = (
            (rank, one.device, one.strength, one.shared, one.kind or "") for rank, one in enumerate(found.neighbours, 1)
        )
        table(rows, ["#", "device", "strength", "shared", "kind"])
        if found.tied:
            say(f"{found.tied:,} more are as strong as the last.")


@click.command()
@click.argument("device", metavar="ID")
@click.argument("neighbour", metavar="KEY")
@option("--metric", default="match")
@option("--timing", default="any", metavar="any|2h|12h|day|slot")
@option("--keys", is_flag=True, help="Both are keys.")
@option("--ids", is_flag=True, help="Both are raw ids.")
@options.several(options.target, options.as_json)
def explain(
    device: str, neighbour: str, metric: str, timing: str, keys: bool, ids: bool, as_json: bool, **given: Any
) -> None:
    """Show why a device is linked to a neighbour, whose key is as `neighbours` prints it."""
    pair, raw = (device, neighbour), 0 if keys else 2 if ids else 1
    with from_options.client(given) as client:
        found = client.explain(pair[:raw], keys=pair[raw:], metric=metric, timing=timing)
    if as_json:
        json_lines([found])
    elif found.strength is None:
        say(f"{found.device} and {found.other} are not neighbours.")
    else:
        say(f"{found.device} to {found.other}: {found.strength:.4f} by {found.metric}.")
        rows = (
            (one.location, "any" if one.period is None else one.period, *msgspec.structs.astuple(one)[2:])
            for one in found.locations
        )
        table(rows, ["location", "period", "devices", "weight", "visits", "other's visits", "share"])


@click.command()
@options.target
@options.as_json
def status(as_json: bool, **given: Any) -> None:
    """Show what has been read, what is held, and how far the outputs are behind."""
    with from_options.client(given) as client:
        found = client.status()
    if as_json:
        json_lines([found])
    else:
        show_status(found)


def show_status(found: Status) -> None:
    totals = (
        "devices",
        "locations",
        "edges",
        "visits",
        "crowded_locations",
        "over_limit_devices",
        "seeds",
        "window",
        "lag",
    )
    table(
        [
            ("read", found.read),
            ("accepted", found.accepted),
            *((f"dropped: {reason}", count) for reason, count in found.dropped.items()),
            *((name.replace("_", " "), getattr(found, name)) for name in totals),
        ]
    )
    if any(found.exchanges):
        say()
        verdicts = ["accept", *found.dropped]
        rows = ((name or "(none)", *(counts.get(v, 0) for v in verdicts)) for name, counts in found.exchanges.items())
        table(rows, ["exchange", *verdicts])
    for notice in found.notices:
        say(notice)


COMMANDS = [key, neighbours, explain, status]

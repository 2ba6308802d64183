"""The `campaign` commands."""

from typing import Any

import click
import msgspec

from streams.cli import options
from streams.cli.options import option
from streams.cli.output import json_lines, say, table
from streams.errors import GeosimError

LINES_SHOWN = 20


@click.group()
def campaign() -> None:
    """Keep lists of seed devices, whose neighbours are published as they change."""


@campaign.command()
@click.argument("name")
@click.argument("file")
@option("--metric", help="One of the fifteen in docs/metrics.md.  [default: the campaign's, or count_w]")
@option("--timing", metavar="any|2h|12h|day", help="[default: the campaign's, or any]")
@option("--top", type=int, help="Neighbours a seed; 0 for all.  [default: the campaign's, or 10]")
@options.target
@options.as_json
def seed(
    name: str, file: str, metric: str | None, timing: str | None, top: int | None, as_json: bool, **given: Any
) -> None:
    """Add the device ids in FILE (- for standard input) to a campaign, which is made if it is new."""
    from streams.files.ids import read_ids

    listed = read_ids(file)
    if not listed.ids:
        raise GeosimError(f"{file} holds no usable device id.")
    with options.client(given, create=True) as client:
        receipt = client.seed(name, listed.ids, metric=metric, timing=timing, top=top)
    receipt.read, receipt.invalid, receipt.duplicate = (
        listed.read,
        len(listed.invalid_lines),
        listed.duplicates,
    )
    lines = listed.invalid_lines[:LINES_SHOWN]
    if as_json:
        json_lines([msgspec.structs.asdict(receipt) | {"invalid_lines": lines}])
        return
    table(msgspec.structs.asdict(receipt).items())
    if lines:
        say(f"The first invalid lines: {', '.join(map(str, lines))}.")


COMMANDS = [campaign]

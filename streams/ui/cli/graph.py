"""The `graph` command."""

from pathlib import Path
from typing import Any

import click

from geosim.streams.analysis.reports.output import json_lines, say
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import option
from geosim.streams.ui.cli.output_files import output_option
from geosim.streams.ui.cli.progress import progress_shown


@click.command()
@output_option("--out", required=True, help="The .parquet or .csv file to write.")
@option("--metric", default="match", help="One of those in docs/metrics.md.")
@option("--timing", default="any", help="When two visits to a location match.")
@option("--top", type=int, default=10, help="Neighbours a device; 0 for all.")
@option("--min-strength", type=float, default=0.0, help="Weaker links are left out.")
@option("--with-kinds", is_flag=True, help="Add a column with each neighbour's kind: phone, tv and so on.")
@options.several(options.target, options.as_json)
def graph(
    out: Path, metric: str, timing: str, top: int, min_strength: float, with_kinds: bool, as_json: bool, **given: Any
) -> None:
    """Write every device's links as a table: device, neighbour, strength, shared."""
    with from_options.client(given) as client, progress_shown() as show:
        written = client.write_graph(
            out,
            metric,
            timing,
            top,
            min_strength,
            with_kinds=with_kinds,
            progress=lambda done: show(f"Writing {out}", done),
        )
    if as_json:
        json_lines([written])
    else:
        say(f"{written.links:,} links of {written.devices:,} devices were written to {out}.")


COMMANDS = [graph]

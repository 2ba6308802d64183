"""Commands that read event files: `ingest` and `check`."""

from collections import Counter
from typing import Any

import click

from geosim.streams.analysis.reports.output import json_lines, say, table
from geosim.streams.model.answers import Receipt
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.progress import progress_shown

EVENTS_SHOWN = 20


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.several(
    options.data, options.kafka, options.secret, options.window, options.limits, options.reading, options.as_json
)
def ingest(files: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Load files, folders or s3:// prefixes (- for standard input) into a store or a cluster, each exactly once."""
    from geosim.streams.files.listing import list_files
    from geosim.streams.runtime.tuning import tune_process
    from geosim.streams.service.loading.summary import failures

    tune_process()
    reading, listed = from_options.file_options(given), list_files(files)
    with progress_shown() as progress:
        if options.either(given, "data", "broker") == "broker":
            import asyncio

            from geosim.streams.runners.kafka import ingest as kafka
            from geosim.streams.runtime.logs import log_to_stderr

            log_to_stderr()
            receipt = asyncio.run(kafka.ingest(from_options.cluster_options(given), listed, reading, progress))
        else:
            from geosim.streams.runners.embedded.store import Store

            wall = from_options.wall_settings(given)
            with Store(from_options.engine(given, create=True)) as store:
                receipt = store.load(listed, reading, wall, progress)
    if as_json:
        json_lines([receipt])
    else:
        _show(receipt)
    if receipt.failed:
        raise GeosimError(failures(receipt))


@click.command()
@click.argument("file")
@options.several(options.reading, options.as_json)
def check(file: str, as_json: bool, **given: Any) -> None:
    """Show how a file would be read. It stores nothing, and prints raw ids and locations."""
    from geosim.streams.files.source import open_sources

    wall = from_options.wall_settings(given)
    for source in open_sources([file], from_options.file_options(given)):
        events = source.check(wall, now_ms())
        if as_json:
            json_lines(events)
            continue
        counts, shown = Counter[str](), []
        for event in events:
            counts[event.verdict] += 1
            if counts.total() <= EVENTS_SHOWN or counts[event.verdict] <= 3:
                shown.append((event.line, event.verdict, event.device or "", event.location or ""))
        table(shown, ["line", "verdict", "device", "location"])
        say()
        table(counts.most_common(), ["verdict", "events"])
        for note in source.notes:
            say(note)


def _show(receipt: Receipt) -> None:
    from geosim.streams.service.loading import summary

    table(summary.totals(receipt))
    for line in summary.lines(receipt):
        say(line)


COMMANDS = [ingest, check]

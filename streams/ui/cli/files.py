"""Commands that read event files: `ingest` and `check`."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from geosim.streams.analysis.reports.output import json_lines, say, table
from geosim.streams.model.answers import Receipt
from geosim.streams.runtime.clock import now_ms
from geosim.streams.ui.cli import from_options, options

if TYPE_CHECKING:
    from geosim.streams.service.loading import Progress

EVENTS_SHOWN = 20


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.several(
    options.data, options.kafka, options.secret, options.window, options.limits, options.reading, options.as_json
)
def ingest(files: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Load files or folders (- for standard input) into a store or a cluster, each exactly once."""
    from geosim.streams.files.source import open_sources
    from geosim.streams.runtime.tuning import tune_process

    tune_process()
    reading = from_options.file_options(given)
    with _progress_bar() as progress:
        if options.either(given, "data", "broker") == "broker":
            import asyncio

            from geosim.streams.runners.kafka import ingest as kafka
            from geosim.streams.runtime.logs import log_to_stderr

            log_to_stderr()
            receipt = asyncio.run(
                kafka.ingest(from_options.cluster_options(given), open_sources(files, reading), reading, progress)
            )
        else:
            from geosim.streams.runners.embedded.store import Store

            wall = from_options.wall_settings(given)
            with Store(from_options.engine(given, create=True)) as store:
                receipt = store.load(open_sources(files, reading), reading, wall, progress)
    if as_json:
        json_lines([receipt])
    else:
        _show(receipt)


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


@contextmanager
def _progress_bar() -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        *progress.Progress.get_default_columns()[1:],
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Loading", total=None)
        yield lambda source: bar.update(
            task,
            description=source.name,
            total=None if source.progress is None else 1,
            completed=source.progress,
        )


def _show(receipt: Receipt) -> None:
    dropped = ((f"dropped: {reason}", count) for reason, count in receipt.dropped.items())
    table([("read", receipt.read), ("accepted", receipt.accepted), *dropped])
    for source in receipt.sources:
        say()
        say(f"{source.name} was loaded before, so nothing was added." if source.repeated else f"{source.name}:")
        for reason, lines in source.lines.items():
            say(f"  {reason}: first at {'lines' if len(lines) > 1 else 'line'} {', '.join(map(str, lines))}")
        for note in source.notes:
            say(f"  {note}")


COMMANDS = [ingest, check]

"""Commands that read event files: `ingest` and `check`."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from streams.api.answers import Receipt
from streams.cli import objects, options
from streams.clock import now_ms
from streams.reports.output import json_lines, say, table

if TYPE_CHECKING:
    from streams.files.loading import Progress

EVENTS_SHOWN = 20


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.several(
    options.data, options.kafka, options.secret, options.window, options.limits, options.reading, options.as_json
)
def ingest(files: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Load files or folders (- for standard input) into a store or a cluster, each exactly once."""
    from streams.files.source import open_sources
    from streams.tuning import tune_process

    tune_process()
    reading = objects.file_options(given)
    with _progress_bar() as progress:
        if options.either(given, "data", "broker") == "broker":
            import asyncio

            from streams.kafka import ingest as kafka
            from streams.logs import log_to_stderr

            log_to_stderr()
            receipt = asyncio.run(
                kafka.ingest(objects.membership(given), open_sources(files, reading), reading, progress)
            )
        else:
            from streams.embedded.store import Store

            wall = objects.wall_settings(given)
            with Store(objects.engine(given, create=True)) as store:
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
    from streams.files.source import open_sources

    wall = objects.wall_settings(given)
    for source in open_sources([file], objects.file_options(given)):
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

"""Progress of a long command, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from geosim.streams.analysis.reports.output import say

Show = Callable[[str, float | None], None]
"""Takes what is being done, and the share of it that is done if that is known."""

LINE_SECONDS = 10


@contextmanager
def progress_shown() -> Iterator[Show]:
    """A bar on a terminal. A job's log gets a line now and then."""
    if not sys.stderr.isatty():
        yield _Lines().show
        return
    from rich import console, progress

    columns = (progress.TextColumn("{task.description}", markup=False), *progress.Progress.get_default_columns()[1:])
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda what, done: bar.update(task, description=what, total=None if done is None else 1, completed=done)


class _Lines:
    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def show(self, what: str, done: float | None) -> None:
        if time.monotonic() >= self._shown_at + LINE_SECONDS:
            self._shown_at = time.monotonic()
            say(what if done is None else f"{what}: {done:.0%}", err=True)

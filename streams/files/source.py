"""Files, folders, standard input and data frames as sources of sightings."""

import math
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np

from geosim.scoring.slots import UNDATED
from geosim.streams.files import dates
from geosim.streams.files.content import Content
from geosim.streams.files.detection import open_format
from geosim.streams.files.fingerprint import fingerprint, identities
from geosim.streams.files.format import Format
from geosim.streams.files.layout import Layout
from geosim.streams.files.listing import list_files
from geosim.streams.files.misread import unless_misread
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Judged, Rules
from geosim.streams.wall.wall import Wall, joined

BATCH_EVENTS = 130_000
"""A batch ends at the first line's end past this many events."""


class FileOptions(msgspec.Struct, frozen=True, kw_only=True):
    columns: dict[str, str] = {}
    """Field to column name. An empty name says that no column holds the field."""
    envelope: str | None = None
    """The key under which each event stands. Without it, the first events are searched for one."""
    time_format: str | None = None
    time: str | None = None
    """The time of rows that have none."""
    needs_location: bool = True
    """False for a file that is read only for its ids and times."""

    def layout(self) -> Layout:
        return Layout(self.columns, self.envelope)


class Checked(msgspec.Struct, frozen=True, gc=False):
    """One event of a dry run. Only an accepted one shows its device and location."""

    line: int
    verdict: str
    device: str | None
    location: str | None


class Origin(Protocol):
    @property
    def identity(self) -> str: ...
    @property
    def progress(self) -> float | None: ...


class _FileOrigin:
    def __init__(self, content: Content) -> None:
        self._content = content

    @cached_property
    def identity(self) -> str:
        if self._content.piped:
            return secrets.token_hex(16)
        return identities(fingerprint(self._content).digest, self._content.file)[0]

    @property
    def progress(self) -> float | None:
        return self._content.progress


class Source:
    """Making one checks its columns and times, so that nothing is half loaded under wrong options."""

    def __init__(self, name: str, origin: Origin, format: Format, options: FileOptions, piped: bool = False) -> None:
        self.name = name
        self._origin = origin
        self.format = format
        self._options = options
        self.piped = piped
        self._seen = np.zeros(len(Verdict), np.int64)
        self._undated_rows = 0
        format.inspect(options.needs_location)
        self._day_first = dates.is_day_first(
            name, options.time_format, format.times(whole=False), lambda: format.times(whole=not piped)
        )
        self.undated = format.undated and options.time is None
        """Whether it is known, before reading, to have rows with no time. Others may still turn up."""
        self._started = False

    @property
    def identity(self) -> str:
        return self._origin.identity

    @property
    def progress(self) -> float | None:
        if self.piped or not self._started:
            return None if self.piped else 0.0
        return self._origin.progress if self.format.progress is None else self.format.progress

    @property
    def notes(self) -> list[str]:
        """Sentences for the receipt, complete after reading."""
        return [*count_notes(self._seen.tolist(), self._undated_rows), *self.reading_notes]

    @property
    def reading_notes(self) -> list[str]:
        """Those that hold for any part of it."""
        notes = list(self.format.notes)
        if not self._seen.any():
            return [*notes, "It holds no events."] if self._started else notes
        if self.format.has_flat_rows and not self.format.has_signals:
            notes.append("It has no privacy columns, such as lmt or consent, so no refusal could be honoured.")
        if self.piped:
            notes.append("Standard input, like any pipe, is a new source each time: loading it again counts it twice.")
        else:
            notes.append("The same content is loaded only once; an edited file is a new source, and counts in full.")
        return notes

    def sightings(self, wall: Wall, now_ms: int) -> Iterator[Sightings]:
        """Batches in order. Events that share a line are in one batch."""
        waiting: list[Sightings] = []
        for judged in unless_misread(self.name, self.format, lambda: self.judged(wall.rules, now_ms), self.piped):
            if sum(map(len, waiting)) >= BATCH_EVENTS and judged.offset[0] > waiting[-1].offset[-1]:
                yield joined(waiting)
                waiting = []
            waiting.append(wall.to_sightings(judged))
        if waiting:
            yield joined(waiting)

    def check(self, settings: WallSettings, now_ms: int) -> Iterator[Checked]:
        labels = ["accept", *(verdict.label for verdict in list(Verdict)[1:])]
        for judged in self.judged(Rules(settings), now_ms):
            columns = judged.offset.tolist(), judged.verdict.tolist(), judged.device.tolist(), judged.location.tolist()
            for line, dropped, device, location in zip(*columns, strict=True):
                yield Checked(line, labels[dropped], None if dropped else device, None if dropped else location)

    def times(self, zone: str) -> dates.FileTimes:
        return dates.FileTimes(zone, self._options.time_format, self._day_first)

    def judged(self, rules: Rules, now_ms: int) -> Iterator[Judged]:
        """The events with their raw ids, for callers that stay outside the wall."""
        zone, options = rules.settings.timezone, self._options
        times = self.times(zone)
        undated = math.nan if options.time is None else Times(zone).option("--time", options.time)
        self._seen[:], self._undated_rows, self._started = 0, 0, True
        for judged in self.format.judged(rules, times, now_ms, undated):
            self._seen += np.bincount(judged.verdict, minlength=len(Verdict))
            self._undated_rows += int(((judged.verdict == Verdict.ACCEPT.value) & (judged.slot == UNDATED)).sum())
            if len(judged.offset):
                yield judged


def count_notes(counts: Sequence[int], undated_rows: int) -> Iterator[str]:
    """`counts` are by verdict."""
    if truncated := counts[Verdict.TRUNCATED_IP]:
        yield (
            f"{truncated:,} of {sum(counts):,} addresses are truncated; "
            "those would join strangers, so they were left out."
        )
    if undated_rows:
        yield f"{undated_rows:,} rows have no time, so they count only under timing `any`."


def open_sources(paths: Sequence[str | Path], options: FileOptions, layout: Layout | None = None) -> Iterator[Source]:
    """A source for each file that `list_files` finds."""
    _check_times(options)
    for file in list_files(paths):
        yield open_source(Content(file), options, layout)


def open_source(content: Content, options: FileOptions, layout: Layout | None = None) -> Source:
    layout = (layout or options.layout()).with_constants(content.file.folder_values)
    return Source(content.name, _FileOrigin(content), open_format(content, layout), options, content.piped)


def frame_source(frame: Any, options: FileOptions, constants: Mapping[str, str | None] | None = None) -> Source:
    """A source for a pandas, polars or pyarrow data frame."""
    from geosim.streams.files.tables.table import Table
    from geosim.streams.files.tables.typed_rows import FrameRows

    _check_times(options)
    rows = FrameRows(frame)
    return Source(rows.name, rows, Table(rows, options.layout().with_constants(constants or {})), options)


def check_options(options: FileOptions) -> None:
    """Refuses those that could suit no file."""
    _check_times(options)
    options.layout()


def _check_times(options: FileOptions) -> None:
    if options.time is not None:
        Times("UTC").option("--time", options.time)
    if (spelling := options.time_format) is not None and spelling not in dates.UNITS:
        try:
            example = datetime(2026, 11, 23, 14, tzinfo=UTC)
            whole = datetime.strptime(example.strftime(spelling), spelling).date() == example.date()
        except (ValueError, re.error):
            whole = False
        if not whole:
            raise GeosimError(
                "--time-format must be s, ms, us, ns, or strptime codes that hold a date, such as %Y%m%d%H."
            )

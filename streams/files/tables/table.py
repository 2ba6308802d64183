"""A table's flat events or bid requests, on their way to the wall's rules."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from geosim.scoring.arrays import Ints
from geosim.streams.files import format
from geosim.streams.files.dates import FileTimes, Samples
from geosim.streams.files.format import SAMPLE, Format
from geosim.streams.files.inspection.ids import uuid_hint, zero_is_placeholder
from geosim.streams.files.inspection.sample import column_list, shown
from geosim.streams.files.layout import Layout
from geosim.streams.files.prefetch import prefetched
from geosim.streams.files.tables import cells
from geosim.streams.files.tables.arrays import int_array
from geosim.streams.files.tables.columns import Columns
from geosim.streams.files.tables.requests import RequestRows
from geosim.streams.files.tables.rows import Block, Rows
from geosim.streams.model.sightings import Verdict
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import Numbers, is_null
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.flat import flat_events
from geosim.streams.wall.reading.naming import paths
from geosim.streams.wall.reading.reader import Reader, Records
from geosim.streams.wall.rules import addresses, privacy
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Judged, Rules

_FORMATTED = re.compile(r"\d+[.,]0+|[1-9]\d?\d?([,.\s]\d{3}){1,2}")
_USUAL_REQUEST_BYTES = 1000
_ADDRESSES_TO_TELL = 20


class Table(Format):
    def __init__(self, rows: Rows, layout: Layout) -> None:
        super().__init__()
        self.name, self._rows, self._layout = rows.name, rows, layout
        self._columns = Columns(rows, layout)
        self.header, self.notes = self._columns.names, rows.notes
        plan, self.naming, notes = layout.plan(self.name, self._columns.sample, by_position=True)
        self.chosen, self._request = plan.chosen, plan.request
        if not plan.request and (lack := layout.lack(self.chosen)):
            hint = uuid_hint(self._columns.sample, range(len(self.header)))
            raise GeosimError(f"{self.name} {lack}.{hint}{column_list(self.header)}")
        self.names = {key: self.header[at].strip() for key, at in self.chosen.items()}
        self.has_requests, self.has_flat_rows = bool(plan.request), not plan.request
        self.has_signals = self.has_requests or not self.chosen.keys().isdisjoint(fields.PRIVACY)
        ids = [key for key in self.chosen if fields.field_of(key) in ("device_id", "place")]
        self._zero_is_null = [key for key in ids if zero_is_placeholder(self._columns.sample, self.chosen[key])]
        self.notes += notes
        renamed = [
            f"{shown(name)} as {fields.field_of(key)}" for key, name in self.names.items() if name.lower() != key
        ]
        if renamed:
            self.notes.append(f"Columns were read thus: {', '.join(renamed)}.")

    @property
    def progress(self) -> float | None:
        return self._rows.progress

    def blocks(self) -> Iterator[Block]:
        return self._columns.read(self.chosen, whole=True)

    @cached_property
    def _first(self) -> Block | None:
        return next(self._columns.read(self.chosen, whole=False), None)

    def inspect(self, needs_location: bool) -> None:
        found = self.chosen.keys()
        self.undated = "ts" not in found and self._layout.folder_time(Times("UTC")) is None
        if self.has_requests:
            return
        if needs_location and found.isdisjoint({"ip", "ipv6", "place"}) and not found >= {"lat", "lon"}:
            raise GeosimError(
                f"{self.name} has no location column; name it with --column ip=NAME, place=NAME, "
                f"or lat=NAME and lon=NAME.{column_list(self.header)}"
            )
        if (first := self._first) is None:
            return
        if len(first.lines) > 1 and first.malformed.all():
            raise GeosimError(
                f"The rows of {self.name}, from line {first.lines[0]}, do not match the "
                f"{len(self._rows.names)} columns of its header, or are not UTF-8 text."
            )
        self._refuse_lists(first)
        if needs_location and found & set(fields.LOCATIONS) == {"ip"}:
            self._require_addresses(first)
        self._check_formatted_numbers(first)

    def times(self, whole: bool) -> Samples:
        if "ts" not in self.chosen:
            return
        for block in self.blocks() if whole else filter(None, [self._first]):
            if not cells.is_instant(block.columns["ts"]):
                rows = len(block.lines) if whole else min(SAMPLE, len(block.lines))
                yield from zip(block.lines[:rows].tolist(), cells.given_times(block, rows).tolist(), strict=True)

    def judged(self, rules: Rules, times: FileTimes, now_ms: int, undated: float) -> Iterator[Judged]:
        undated = self._layout.folder_time(times) or undated
        if self.has_requests:
            return self._judged_requests(rules, times, now_ms, undated)
        return (self.judge(block, rules, times, now_ms, undated) for block in self.blocks())

    def judge(self, block: Block, rules: Rules, times: FileTimes, now_ms: int, undated: float) -> Judged:
        """A block of flat events."""
        block.columns |= {key: cells.without_zeros(block.columns[key]) for key in self._zero_is_null}
        read = set(fields.FIELDS) - {"ts", *rules.unread(self.chosen)}
        columns = {
            key: cells.wall_column(field, column, block.malformed)
            for key, column in block.columns.items()
            if (field := fields.field_of(key)) in read
        }
        time = np.nan_to_num(cells.epoch_times(block, times), nan=undated, neginf=-np.inf)
        return rules.judge(flat_events(columns, time, block.malformed, rules.settings.tcf_vendor), block.lines, now_ms)

    def _judged_requests(self, rules: Rules, times: FileTimes, now_ms: int, undated: float) -> Iterator[Judged]:
        reader, read = Reader(rules, Times(rules.settings.timezone)), 0
        # Only a table whose length is known is sure to be no pipe.
        for lines, requests in prefetched(self._requests(rules, times), piped=self._rows.count is None):
            rows = len(lines)
            read += rows
            if max(read, self._rows.count or 0) * _USUAL_REQUEST_BYTES > format.SCANNED_FROM_BYTES:
                reader.scan()
            yield reader.judged(
                Records(requests, lines, np.full(rows, now_ms), Coded.same("", rows)), np.full(rows, undated)
            )

    def _requests(self, rules: Rules, times: FileTimes) -> Iterator[tuple[Ints, RequestRows]]:
        """Each block's line numbers, and its rows."""
        timing = {half: at for half, at in self.chosen.items() if half in ("ts", "date")}
        written = {
            path: at
            for path, at in self._request.items()
            if at not in timing.values() and (rules.reads_coordinates or not paths.is_position(path))
        }
        wanted = {f"column {at}": at for at in written.values()}
        for block in self._columns.read(wanted | timing, whole=True):
            columns = {path: block.columns[f"column {at}"] for path, at in written.items()}
            if self._rows.count is None:  # Text has no nulls of its own.
                columns = {path: cells.with_nulls(column) for path, column in columns.items()}
            if timing:
                columns["ts",] = _microseconds(cells.epoch_times(block, times))
            yield block.lines, RequestRows(columns, block.malformed)

    def first_request(self) -> bytes | None:
        if not self.has_requests:
            return None
        wanted = {f"column {at}": at for at in self._request.values()}
        for block in self._columns.read(wanted, whole=False):
            columns = {path: block.columns[f"column {at}"] for path, at in self._request.items()}
            return None if block.malformed[0] else RequestRows(columns, block.malformed).encoded()[0]
        return None

    def _refuse_lists(self, first: Block) -> None:
        for key, column in first.columns.items():
            if pa.types.is_nested(column.type) and fields.field_of(key) not in (*privacy.LISTS, *fields.INCIDENTAL):
                raise GeosimError(
                    f"The column {self.names[key]!r} of {self.name} holds lists; give each value a row of its own."
                )

    def _require_addresses(self, first: Block) -> None:
        given = Texts.of([text for _, text in _sampled(first, "ip") if not is_null(text)])
        if len(given) >= _ADDRESSES_TO_TELL and (addresses.locate(given, None)[1] == Verdict.NO_LOCATION).all():
            raise GeosimError(
                f"The column {self.names['ip']!r} of {self.name} holds no IP addresses. "
                f"If its values are opaque ids, give --column place={self.names['ip']}."
            )

    def _check_formatted_numbers(self, first: Block) -> None:
        texts = {key for key, column in first.columns.items() if cells.is_text(column)}
        for field in sorted(texts & {"device_id", "place"}):
            if line := next((line for line, text in _sampled(first, field) if _FORMATTED.fullmatch(text)), 0):
                self.notes.append(
                    f"The {field} on line {line} looks like a formatted number. Ids are text, "
                    "so 1234.0 and 1,234 are not 1234."
                )
        for line, text in _sampled(first, "count") if "count" in texts else ():
            if re.fullmatch(r"\s*[1-9]\d?\d?\.\d{3}\s*", text):
                raise GeosimError(
                    f"The point in the count on line {line} of {self.name} may mark thousands or "
                    "decimals; write counts as plain whole numbers."
                )


def _sampled(block: Block, field: str) -> Iterator[tuple[int, str]]:
    return zip(block.lines[:SAMPLE].tolist(), cells.texts(block.columns[field][:SAMPLE]), strict=True)


def _microseconds(ms: Numbers) -> pa.Array:
    """Times as a request gives them. An unreadable one is 0, which is no plausible epoch."""
    return int_array((np.nan_to_num(ms, neginf=0) * 1000).astype(np.int64), is_null=np.isnan(ms))

"""Tables of any origin, as blocks of Arrow columns, on their way to the wall's rules."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from geosim.scoring.arrays import Mask
from geosim.streams.files.dates import FileTimes, Samples
from geosim.streams.files.format import SAMPLE, Format
from geosim.streams.files.layout import Layout, listed
from geosim.streams.model.sightings import Verdict
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import Numbers, is_null, objects
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.flat import CODED, SPANS, column_of, flat_events, time_values
from geosim.streams.wall.rules import addresses
from geosim.streams.wall.rules.privacy import LISTS
from geosim.streams.wall.rules.times import dated
from geosim.streams.wall.rules.verdicts import Judged, Rules

BLOCK_ROWS = 65_536
_FORMATTED = re.compile(r"\d+[.,]0+|[1-9]\d?\d?([,.\s]\d{3}){1,2}")


@dataclass(slots=True)
class Block:
    lines: NDArray[np.int64]
    columns: dict[str, pa.Array]
    """By field."""
    malformed: Mask

    def only(self, keep: Mask) -> "Block":
        if keep.all():
            return self
        columns = {field: column.filter(keep) for field, column in self.columns.items()}
        return Block(self.lines[keep], columns, self.malformed[keep])


class Table(Format):
    def __init__(self, name: str, names: Sequence[str], layout: Layout) -> None:
        super().__init__()
        self.name = name
        self._listed = listed(names)
        self.header = list(names)
        self.chosen = layout.chosen(name, names)
        self.names = {field: names[at].strip() for field, at in self.chosen.items()}
        self.has_flat_rows = True
        self.has_signals = not self.chosen.keys().isdisjoint(fields.PRIVACY)
        if renamed := [f"{given!r} as {field}" for field, given in self.names.items() if given.lower() != field]:
            self.notes.append(f"Columns were read thus: {', '.join(renamed)}.")

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    @abstractmethod
    def sample(self) -> Block | None:
        """The first block, read without using up a pipe."""

    @cached_property
    def first(self) -> Block | None:
        return self.sample()

    def inspect(self, needs_location: bool) -> None:
        found = self.chosen.keys()
        if needs_location and found.isdisjoint({"ip", "ipv6", "place"}) and not found >= {"lat", "lon"}:
            raise GeosimError(
                f"{self.name} has no location column; name it with --column ip=NAME, place=NAME, "
                f"or lat=NAME and lon=NAME.{self._listed}"
            )
        self.undated = "ts" not in self.chosen
        if self.first is None:
            return
        for field, column in self.first.columns.items():
            if pa.types.is_nested(column.type) and field not in (*LISTS, *fields.INCIDENTAL):
                raise GeosimError(
                    f"The column {self.names[field]!r} of {self.name} holds lists or objects; "
                    "flatten it, or save the events as JSON Lines."
                )
        if needs_location and found & set(fields.LOCATIONS) == {"ip"}:
            given = Texts.of([text for _, text in _sampled(self.first, "ip") if not is_null(text)])
            if len(given) >= 20 and (addresses.locate(given, None)[1] == Verdict.NO_LOCATION).all():
                raise GeosimError(
                    f"The column {self.names['ip']!r} of {self.name} holds no IP addresses. "
                    f"If its values are opaque ids, give --column place={self.names['ip']}."
                )
        for field in ("device_id", "place"):
            given_ids = _sampled(self.first, field) if field in found and _is_text(self.first.columns[field]) else ()
            if line := next((line for line, text in given_ids if _FORMATTED.fullmatch(text)), 0):
                self.notes.append(
                    f"The {field} on line {line} looks like a formatted number. Ids are text, "
                    "so 1234.0 and 1,234 are not 1234."
                )
        if "count" in self.chosen and _is_text(self.first.columns["count"]):
            for line, text in _sampled(self.first, "count"):
                if re.fullmatch(r"\s*[1-9]\d?\d?\.\d{3}\s*", text):
                    raise GeosimError(
                        f"The point in the count on line {line} of {self.name} may mark thousands or "
                        "decimals; write counts as plain whole numbers."
                    )

    def times(self, whole: bool) -> Samples:
        for block in self.blocks() if whole else filter(None, [self.first]):
            if "ts" in block.columns and not _is_instant(block.columns["ts"]):
                rows = len(block.lines) if whole else min(SAMPLE, len(block.lines))
                yield from zip(block.lines[:rows].tolist(), _time_values(block, rows).tolist(), strict=True)

    def judged(self, rules: Rules, times: FileTimes, now_ms: int, undated: float) -> Iterator[Judged]:
        return (self.judge(block, rules, times, now_ms, undated) for block in self.blocks())

    def judge(self, block: Block, rules: Rules, times: FileTimes, now_ms: int, undated: float) -> Judged:
        read = (block.columns.keys() & fields.FIELDS) - {"ts", *rules.unread(self.chosen)}
        columns = {field: _column(field, block.columns[field], block.malformed) for field in read}
        time = np.nan_to_num(_times(block, times), nan=undated, neginf=-np.inf)
        return rules.judge(flat_events(columns, time, block.malformed, rules.settings.tcf_vendor), block.lines, now_ms)


def _sampled(block: Block, field: str) -> Iterator[tuple[int, str]]:
    given = block.columns[field][:SAMPLE].to_pylist()
    return ((line, str(value)) for line, value in zip(block.lines[:SAMPLE].tolist(), given, strict=True))


def _column(field: str, column: pa.Array, malformed: Mask) -> NDArray[Any] | Texts | Coded:
    """`values`, with no Python object for each row where the wall can do without."""
    if field in SPANS + CODED and (column.type in (pa.string(), pa.large_string()) or pa.types.is_integer(column.type)):
        text = column.cast(pa.large_string())
        text = text.fill_null("") if text.null_count else text
        if field in SPANS:
            _, offsets, data = text.buffers()
            bounds = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
            return Texts(
                np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]], bounds[:-1] - bounds[0], np.diff(bounds)
            )
        coded = text.dictionary_encode()
        return Coded(np.from_dlpack(coded.indices).astype(np.int64), coded.dictionary.to_pylist())
    return values(field, column, malformed)


def values(field: str, column: pa.Array, malformed: Mask) -> NDArray[Any]:
    """An Arrow column as the wall takes it."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if field in ("lat", "lon", "count") and (floats := _cast(column, pa.float64())) is not None:
        return _floats(floats)
    if column.type == pa.binary(16) and field == "device_id":  # Parquet's UUID
        return column_of(field, [value and value.hex() for value in column.to_pylist()], malformed)
    if not pa.types.is_floating(column.type) and (text := _cast(column, pa.large_string())) is not None:
        return objects((text.fill_null("") if text.null_count else text).to_pylist())
    return column_of(field, column.to_pylist(), malformed)


def _floats(column: pa.Array) -> Numbers:
    # Arrow's own to_numpy imports pandas where that is installed, which takes longer than most files.
    return np.asarray(np.from_dlpack(column.fill_null(np.nan) if column.null_count else column), np.float64)


def _cast(column: pa.Array, to: pa.DataType) -> pa.Array | None:
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        column[:8].cast(to)  # failing is slow, so it is better done on a few values
        return column.cast(to)
    return None


def _is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type))


def _is_instant(column: pa.Array) -> bool:
    return bool(pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))


def _time_values(block: Block, rows: int) -> NDArray[Any]:
    halves = block.columns.keys() & {"ts", "date"}
    return time_values({half: values(half, block.columns[half][:rows], block.malformed) for half in halves}, rows)


def _times(block: Block, times: FileTimes) -> Numbers:
    """Arrow converts a column that is all numbers or all ISO 8601; the rest is read value by value."""
    column = block.columns.get("ts")
    if column is None:
        return np.full(len(block.lines), np.nan)
    instants = column if _is_instant(column) else None
    if instants is None and times.format is None and "date" not in block.columns:
        if (numbers := _cast(column, pa.float64())) is not None:
            return times.column(_floats(numbers))
        instants = _cast(column, pa.timestamp("us", "UTC"))
        if instants is None and str(times.zone) == "UTC":
            instants = _cast(column, pa.timestamp("us"))
    if instants is None:
        return times.column(_time_values(block, len(column)))
    zone = getattr(instants.type, "tz", None)
    instants = instants.cast(pa.timestamp("ms", zone), safe=False)
    if zone is None and str(times.zone) != "UTC":
        instants = pc.assume_timezone(instants, str(times.zone), ambiguous="earliest", nonexistent="latest")
    return dated(_floats(instants.cast(pa.int64()).cast(pa.float64(), safe=False)))

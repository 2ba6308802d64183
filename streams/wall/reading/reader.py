"""JSON records to judged events: the path that Kafka records and JSON files share."""

from collections.abc import Collection, Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from geosim.scoring.arrays import Ints, Mask
from geosim.streams.wall.columns.events import Events
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import Numbers
from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.decoding import JsonDecoder
from geosim.streams.wall.reading.flat import Columns, columns_of, flat_events, time_values
from geosim.streams.wall.reading.naming.events import NamedEvents
from geosim.streams.wall.reading.naming.names import Naming
from geosim.streams.wall.reading.naming.relabelling import Relabeller
from geosim.streams.wall.reading.openrtb import Request
from geosim.streams.wall.reading.requests import as_columns
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Judged, Rules

if TYPE_CHECKING:
    from geosim.streams.wall.reading.cells import TableRecords
    from geosim.streams.wall.reading.flat_scanner import FlatScanner
    from geosim.streams.wall.reading.scanner import Scanner

_KEYS_LEARNT_FROM = 8
"""Of each batch of flat events that the decoder reads, the flat scanner takes its keys from so many."""
_EVENTS_AT_ONCE = 1536
_EVENT_BITS = 32
_BLANK = Request()


class Records(NamedTuple):
    values: "Texts | TableRecords"
    offset: Ints
    arrival: Ints
    """In epoch milliseconds."""
    sender: Coded
    """The exchange of events that name none."""

    @staticmethod
    def of(values: Collection[bytes], start: int, arrival: int) -> "Records":
        rows = len(values)
        return Records(Texts.of_bytes(values), np.arange(rows) + start, np.full(rows, arrival), Coded.same("", rows))


class Reader:
    def __init__(self, rules: Rules, times: Times, named: NamedEvents | None = None) -> None:
        named = named or NamedEvents(Naming())
        self._rules, self._times = rules, times
        self._decoder = JsonDecoder(named, rules.reads_coordinates)
        self._named = named
        self._relabeller = Relabeller(named.naming, named.constants)
        self._plain_reader = Reader(rules, times) if named.reads_all else None
        """For the requests that the relabeller has made plain."""
        self._scanner: Scanner | None = None
        self._flat_scanner: FlatScanner | None = None
        self._at_once = _EVENTS_AT_ONCE // 8
        """How many records to decode next. One may hold many events."""
        self.flat_fields: set[str] = set()
        """Those that flat events have carried."""

    def scan(self) -> None:
        """From now on, usual events skip the decoder. That changes no result, and takes a moment to load."""
        consent_strings(self._rules.settings.tcf_vendor).compile()
        if self._plain_reader:
            self._plain_reader.scan()
        elif self._scanner is None:
            from geosim.streams.wall.reading import flat_scanner, scanner  # These import numba.

            self._scanner = scanner.Scanner(self._rules.settings.tcf_vendor, self._rules.reads_coordinates)
            self._flat_scanner = flat_scanner.FlatScanner(self._named)

    def judged(self, records: Records, undated: Numbers) -> Judged:
        """`undated` is, for each record, the time of events that have none."""
        parts, positions = [], []
        for events, position in self._events(records):
            record = position >> _EVENT_BITS
            events.time = np.where(np.isnan(events.time), undated[record], events.time)
            parts.append(self._rules.judge(events, records.offset[record], records.arrival[record]))
            positions.append(position)
        if len(parts) == 1:
            return parts[0]
        return Judged.merge(parts, np.concatenate(positions).argsort(kind="stable"))

    def _events(self, records: Records) -> Iterator[tuple[Events, Ints]]:
        """Events of one form at a time, at least once. Each has a position, whose high bits number its record."""
        rest = np.arange(len(records.offset))
        if self._plain_reader:
            plain = Texts.of_bytes(self._relabeller.plain_requests(records.values.encoded()))
            some, rest = rest[plain.given], rest[~plain.given]
            as_plain = Records(plain[some], records.offset[some], records.arrival[some], records.sender[some])
            for events, position in self._plain_reader._events(as_plain) if len(some) else ():
                yield events, some[position >> _EVENT_BITS] << _EVENT_BITS
        if self._scanner:
            taken, requests = self._scanner.read(records.values)
            if taken.any():
                yield requests.events(self._times, records.sender[taken]), rest[taken] << _EVENT_BITS
            rest = rest[~taken]
        if self._flat_scanner and len(rest):
            taken, (columns, malformed) = self._flat_scanner.read(records.values[rest])
            if taken.any():
                yield self._flat_events(columns, malformed, records.sender[rest[taken]]), rest[taken] << _EVENT_BITS
            rest = rest[~taken]
        if not len(records.offset):
            yield from self._decoded(records, rest)
        while len(rest):
            some, rest = rest[: self._at_once], rest[self._at_once :]
            yield from self._decoded(records, some)

    def _decoded(self, records: Records, some: Ints) -> Iterator[tuple[Events, Ints]]:
        found, owner, others = self._decoder.decode(records.values[some].encoded())
        events_a_record = max(1, (len(found) + 1) / (len(some) + 1))
        self._at_once = max(1, int(_EVENTS_AT_ONCE / events_a_record))
        record = some[owner]
        sender, position = records.sender[record], record << _EVENT_BITS | np.arange(len(found))
        is_flat, malformed = np.zeros((2, len(found)), bool)
        is_flat[others] = [found[at] is not None for at in others]
        malformed[others] = ~is_flat[others]
        flat: list[Any] = list(compress(found, is_flat)) if others else []
        if not flat or len(flat) < len(found):
            requests: list[Any] = [event or _BLANK for event in compress(found, ~is_flat)] if others else found
            events = as_columns(requests, self._rules).events(self._times, sender[~is_flat])
            events.malformed = malformed[~is_flat]
            yield events, position[~is_flat]
        if flat:
            if self._flat_scanner:
                self._flat_scanner.learn_keys(records.values[np.unique(record[is_flat][:_KEYS_LEARNT_FROM])].encoded())
            yield self._flat_events(*columns_of(flat), sender[is_flat]), position[is_flat]

    def _flat_events(self, columns: Columns, malformed: Mask, sender: Coded) -> Events:
        self.flat_fields.update(columns)
        time = self._times.column(time_values(columns, len(malformed)))
        events = flat_events(columns, time, malformed, self._rules.settings.tcf_vendor)
        events.exchange = sender if events.exchange is None else events.exchange.otherwise(sender)
        return events

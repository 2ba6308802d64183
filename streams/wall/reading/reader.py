"""JSON records to judged events: the path that Kafka records and JSON files share."""

from collections.abc import Collection, Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.events import Events
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import Numbers
from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.decoding import JsonDecoder
from geosim.streams.wall.reading.flat import columns_of, flat_events, time_values
from geosim.streams.wall.reading.naming.events import NamedEvents
from geosim.streams.wall.reading.naming.names import Naming
from geosim.streams.wall.reading.openrtb import Request
from geosim.streams.wall.reading.requests import collected
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Judged, Rules

if TYPE_CHECKING:
    from geosim.streams.wall.reading.scanner import Scanner

_EVENTS_AT_ONCE = 1536
_EVENT_BITS = 32
_BLANK = Request()


class Records(NamedTuple):
    values: Texts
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
        self._can_scan = not (rules.reads_coordinates or named.reads_all)
        self._scanner: Scanner | None = None
        self._at_once = _EVENTS_AT_ONCE // 8
        """How many records to decode next. One may hold many events."""
        self.flat_fields: set[str] = set()
        """Those that flat events have carried."""

    def scan(self) -> None:
        """From now on plain requests skip the decoder. It changes no result, and takes a moment to load."""
        consent_strings(self._rules.settings.tcf_vendor).compile()
        if self._scanner is None and self._can_scan:
            from geosim.streams.wall.reading.scanner import Scanner

            self._scanner = Scanner(self._rules.settings.tcf_vendor)

    def judged(self, records: Records, undated: Numbers) -> Judged:
        """`undated` is, for each record, the time of events that have none."""
        parts, places = [], []
        for events, place in self._events(records):
            of = place >> _EVENT_BITS
            events.time = np.where(np.isnan(events.time), undated[of], events.time)
            parts.append(self._rules.judge(events, records.offset[of], records.arrival[of]))
            places.append(place)
        return Judged.merge(parts, np.concatenate(places).argsort(kind="stable")) if len(parts) > 1 else parts[0]

    def _events(self, records: Records) -> Iterator[tuple[Events, Ints]]:
        """Events of one form at a time, at least once. An event's place has its record's number in the high bits."""
        rest = np.arange(len(records.offset))
        if self._scanner:
            plain, requests = self._scanner.read(records.values)
            if plain.any():
                yield requests.events(self._times, records.sender[plain]), rest[plain] << _EVENT_BITS
                if not len(rest := rest[~plain]):
                    return
        while True:
            some, rest = rest[: self._at_once], rest[self._at_once :]
            yield from self._decoded(records, some)
            if not len(rest):
                return

    def _decoded(self, records: Records, some: Ints) -> Iterator[tuple[Events, Ints]]:
        found, owner, others = self._decoder.decode(records.values[some].encoded())
        self._at_once = max(1, _EVENTS_AT_ONCE * (len(some) + 1) // max(len(found) + 1, len(some) + 1))
        sender, place = records.sender[some[owner]], some[owner] << _EVENT_BITS | np.arange(len(found))
        flat, malformed = np.zeros((2, len(found)), bool)
        rows = [row for at in others if isinstance(row := found[at], dict)]
        malformed[others] = True
        flat[others] = [found[at] is not None for at in others]
        if not rows or len(rows) < len(found):
            requests: list[Any] = found if not others else [event or _BLANK for event in compress(found, ~flat)]
            events = collected(requests, self._rules).events(self._times, sender[~flat])
            events.malformed = malformed[~flat]
            yield events, place[~flat]
        if rows:
            table, malformed = columns_of(rows)
            self.flat_fields.update(table)
            time = self._times.column(time_values(table, len(rows)))
            events = flat_events(table, time, malformed, self._rules.settings.tcf_vendor)
            events.exchange = sender[flat] if events.exchange is None else events.exchange.otherwise(sender[flat])
            yield events, place[flat]

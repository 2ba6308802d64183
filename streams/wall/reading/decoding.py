"""JSON records of any form as Python objects: bid requests, flat events, or neither."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import attempt
from geosim.streams.wall.reading import framing
from geosim.streams.wall.reading.layers import has_device, is_wrapped, unwrap
from geosim.streams.wall.reading.naming.events import NamedEvents, Rebuilt
from geosim.streams.wall.reading.openrtb import LocatedRequest, Request

Event = Request | dict[str, Any] | None
"""A bid request, a flat event by `fields.key`, or None for a malformed one."""

# msgspec's errors, and UnicodeDecodeError, are ValueErrors. Their messages never leave this module.
_ERRORS = (ValueError, RecursionError)
_object = msgspec.json.Decoder(dict[str, Any], float_hook=float).decode
_UNREAD = Request()


class Decoded(NamedTuple):
    events: list[Event]
    owner: Ints
    """The record that each event came from."""
    others: list[int]
    """The positions of the events that are no bid request."""


class JsonDecoder:
    def __init__(self, named: NamedEvents, coordinates: bool = False) -> None:
        self._request = msgspec.json.Decoder(LocatedRequest if coordinates else Request).decode
        self._named = named

    def decode(self, records: Sequence[bytes]) -> Decoded:
        screened = list(records)
        for at in framing.maybe_over_a_limit(records):
            screened[at] = b""
        decoded, _ = attempt(map(self._request, screened), _ERRORS, _UNREAD)
        events: list[Event] = []
        sizes = np.ones(len(records), np.int64)
        others = []
        done = 0
        # Most records are one plain bid request, and are done. The rest are split, unwrapped or flat.
        plain = not self._named.reads_all
        for at in [at for at, first in enumerate(decoded) if not (plain and has_device(first)) or is_wrapped(first)]:
            events += decoded[done:at]
            done = at + 1
            if decoded[at] is _UNREAD:
                found = [event for text in framing.split(records[at]) for event in self._events(text, None)]
            else:
                found = self._events(records[at], decoded[at])
            sizes[at] = len(found)
            for event in found:
                if not isinstance(event, Request):
                    others.append(len(events))
                events.append(event)
        events += decoded[done:]
        return Decoded(events, np.repeat(np.arange(len(records)), sizes), others)

    def as_dicts(self, record: bytes) -> list[dict[str, Any]]:
        """An object with no schema for each event that `decode` finds in a record. One that is no object is empty."""
        found, _ = attempt(map(_object, (text.decode(errors="replace") for text in framing.split(record))), _ERRORS, {})
        return [event for one in found for event in self._named.split(one)]

    def _events(self, text: bytes, request: Request | None) -> list[Event]:
        """One event, unless the text is an envelope around a list of them."""
        try:
            request = unwrap(request or self._request(text))
            if has_device(request) and not self._named.reads_all:
                return [request]
        except _ERRORS:
            request = None
        try:
            record = _object(text.decode(errors="replace"))
        except _ERRORS:
            return [None]
        return [self._by_name(event, request) for event in self._named.split(record)]

    def _by_name(self, event: dict[str, Any], as_sent: Request | None) -> Event:
        try:
            found = self._named.read(event)
            if type(found) is Rebuilt:
                return unwrap(self._request(msgspec.json.encode(found)))
        except (*_ERRORS, GeosimError):
            return None
        return as_sent if found is None else found

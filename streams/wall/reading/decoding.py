"""JSON records of any form as Python objects: bid requests, flat events, or neither."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import attempt
from geosim.streams.wall.reading import fields, framing
from geosim.streams.wall.reading.openrtb import LocatedRequest, Regs, Request
from geosim.streams.wall.reading.requests import unwrap

Event = Request | dict[str, Any] | None
"""A bid request, a flat event by field, or None for a malformed one."""

# msgspec's errors, and UnicodeDecodeError, are ValueErrors. Their messages never leave this module.
_ERRORS = (ValueError, RecursionError)
_object = msgspec.json.Decoder(dict[str, Any], float_hook=float).decode
_OPENRTB = {
    "device": {"ifa", "ip", "ipv6", "lmt", "dnt", "ext"},
    "regs": set(Regs.__struct_fields__),
    "request": {"imp", "device", "regs", "context"},
    "openrtb": {"request"},
}
"""Objects that, with any of these keys, make an event a bid request whatever else it holds."""
_UNREAD = Request()


class Decoded(NamedTuple):
    events: list[Event]
    owner: Ints
    """The record that each event came from."""
    others: list[int]
    """The positions of the events that are no bid request."""


class JsonDecoder:
    def __init__(self, mapped: Mapping[str, str] | None = None, coordinates: bool = False) -> None:
        self._request = msgspec.json.Decoder(LocatedRequest if coordinates else Request).decode
        self._mapped = mapped or {}
        self._cached_layout = lru_cache(maxsize=256)(self._layout)

    def decode(self, records: Sequence[bytes]) -> Decoded:
        screened = list(records)
        for at in framing.suspects(records):
            screened[at] = b""
        decoded, _ = attempt(map(self._request, screened), _ERRORS, _UNREAD)
        events: list[Event] = []
        sizes = np.ones(len(records), np.int64)
        others = []
        done = 0
        # Most records are one plain bid request, and are done. The rest are split, unwrapped or flat.
        for at in [at for at, first in enumerate(decoded) if first.device is None or first.device_id or first.request]:
            events += decoded[done:at]
            done = at + 1
            if decoded[at] is _UNREAD:
                found = [self._event(text, None) for text in framing.split(records[at])]
                sizes[at] = len(found)
            else:
                found = [self._event(records[at], decoded[at])]
            for event in found:
                if not isinstance(event, Request):
                    others.append(len(events))
                events.append(event)
        events += decoded[done:]
        return Decoded(events, np.repeat(np.arange(len(records)), sizes), others)

    def _event(self, text: bytes, request: Request | None) -> Event:
        try:
            request = request or self._request(text)
            if unwrap(request).device and not request.device_id:
                return request
        except _ERRORS:
            request = None
        try:
            row = _object(text.decode(errors="replace"))
            layout = self.layout(row)
        except (*_ERRORS, GeosimError):
            return None
        return request if layout is None else {field: row[key] for field, key in layout}

    def layout(self, row: dict[str, Any]) -> list[tuple[str, str]] | None:
        """The (field, key) pairs of a flat event, or None for a bid request. Raises if they are ambiguous."""
        if isinstance(row.get("imp"), list):
            return None
        keys = tuple(row)
        if dict in map(type, row.values()):  # an object is never a field under one of its usual names
            if any(type(row.get(key)) is dict and not marks.isdisjoint(row[key]) for key, marks in _OPENRTB.items()):
                return None
            keys = tuple(key for key in keys if type(row[key]) is not dict or key in fields.FIELDS)
        return self._cached_layout(keys) if sum(map(len, keys)) < 4096 else self._layout(keys)

    def _layout(self, keys: tuple[str, ...]) -> list[tuple[str, str]] | None:
        chosen = fields.choose(keys, self._mapped)
        pairs = [(field, keys[at]) for field, at in chosen.items()]
        # `device` and `user` are OpenRTB's names too, so alone they do not make an event flat.
        flat = any(
            field in (*fields.LOCATIONS, "city") or (field == "device_id" and key not in ("device", "user"))
            for field, key in pairs
        )
        return pairs if flat or ("device_id" in chosen and "device_id" in self._mapped) else None

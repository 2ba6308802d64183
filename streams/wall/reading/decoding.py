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
from geosim.streams.wall.reading.layers import WRAPPERS, has_device, is_wrapped, nested_objects, unwrap
from geosim.streams.wall.reading.openrtb import LocatedRequest, Request

Event = Request | dict[str, Any] | None
"""A bid request, a flat event by field, or None for a malformed one."""

# msgspec's errors, and UnicodeDecodeError, are ValueErrors. Their messages never leave this module.
_ERRORS = (ValueError, RecursionError)
_object = msgspec.json.Decoder(dict[str, Any], float_hook=float).decode
NESTED = "nested"
"""Under this key, a flat event has a `Request` of those of its objects that may hold privacy signals."""
_OBJECTS_WITH_SIGNALS = ("device", "user", "regs", "ext", *WRAPPERS)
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
        for at in [at for at, first in enumerate(decoded) if not has_device(first) or is_wrapped(first)]:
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
            request = unwrap(request or self._request(text))
            if has_device(request):
                return request
        except _ERRORS:
            request = None
        try:
            row = _object(text.decode(errors="replace"))
            layout = self.layout(row)
            if layout is None:
                return request
            flat = {field: row[key] for field, key in layout}
            if nested := {key: row[key] for key in _OBJECTS_WITH_SIGNALS if type(row.get(key)) is dict}:
                flat[NESTED] = unwrap(self._request(msgspec.json.encode(nested)))
        except (*_ERRORS, GeosimError):
            return None
        return flat

    def layout(self, row: dict[str, Any]) -> list[tuple[str, str]] | None:
        """The (field, key) pairs of a flat event, or None for a bid request. Raises if they are ambiguous."""
        if _is_bid_request(row):
            return None
        keys = tuple(row)
        if dict in map(type, row.values()):  # an object is never a field under one of its usual names
            if any(map(_is_bid_request, nested_objects(row))):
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


def _is_bid_request(layer: dict[str, Any]) -> bool:
    """Whether an object has what makes an event a bid request, whatever else it holds."""
    device = layer.get("device")
    names_device = type(device) is dict and any(map(device.get, ("ifa", "ip", "ipv6")))
    return names_device or isinstance(layer.get("imp"), list)

"""An event may wrap its request in layers: `request`, and OpenRTB 3.0's `openrtb` and `context`."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct, structs

from geosim.streams.wall.reading.openrtb import Request

WRAPPERS = ("request", "openrtb", "context")

S = TypeVar("S", bound=Struct)


class _Unwrapped(Request, gc=False):
    layers: Sequence[Request] = ()


def unwrap(event: Request) -> Request:
    """One request from an event's layers. Of two values for a field, the outer one holds.

    That is not so for privacy signals, which are read from each of `layers_of` the result.
    """
    if not is_wrapped(event):
        return event
    whole = _Unwrapped(layers=list(_nested(event)))
    for layer in whole.layers:
        whole.device = _filled(whole.device, layer.device)
        whole.user = _filled(whole.user, layer.user)
        whole.app = whole.app or layer.app
        whole.site = whole.site or layer.site
        whole.test = whole.test or layer.test
        whole.ts = layer.ts if whole.ts is None else whole.ts
        whole.exchange = layer.exchange if whole.exchange is None else whole.exchange
    return whole


def is_wrapped(event: Request) -> bool:
    return bool(event.request or event.openrtb or event.context)


def layers_of(request: Request) -> Sequence[Request]:
    """The layers that `unwrap` made a request from, as they were sent."""
    return request.layers if type(request) is _Unwrapped else (request,)


def has_device(request: Request) -> bool:
    """Whether an unwrapped event names a device as a bid request does. If not, it may be a flat event."""
    device = request.device
    return bool(device and (device.ifa or device.ip or device.ipv6))


def nested_objects(event: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The layers of an event that was decoded with no schema, outermost first."""
    yield event
    for name in WRAPPERS:
        if type(inner := event.get(name)) is dict:
            yield from nested_objects(inner)


def _nested(event: Request) -> Iterator[Request]:
    yield event
    for inner in event.request, event.openrtb, event.context:
        if isinstance(inner, Request):
            yield from _nested(inner)


def _filled(outer: S | None, inner: S | None) -> S | None:
    """The outer object, with the inner one's value for each field that it lacks."""
    if outer is None or inner is None:
        return outer or inner
    pairs = zip(structs.astuple(outer), structs.astuple(inner), strict=True)
    return type(outer)(*(own or other for own, other in pairs))

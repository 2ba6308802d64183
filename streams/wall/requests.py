"""Bid requests as event columns."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from streams.wall import ids, privacy
from streams.wall.columns import UNREADABLE, Memo, Numbers, Scalar, devices, number, objects, per_value
from streams.wall.events import Events, connection, exchange_name
from streams.wall.openrtb import Device, DeviceExt, Eid, Geo, RegsExt, Request, User
from streams.wall.times import Times

NO_DEVICE = Device()
_FLEETING = {"sessionid", "session", "idfv", "ifv", "vendorid", "vendor_id", "appsetid"}
_INFERRED, _FROM_IP = 5, 2
_eids = msgspec.json.Decoder(list[Eid]).decode


def unwrap(event: Request) -> Request:
    """One request from an event's layers. Of two values for a field, the outer one holds."""
    layer = event
    while isinstance(inner := layer.request or layer.openrtb or layer.context, Request):
        layer = inner
        event.device = event.device or layer.device
        event.user = event.user or layer.user
        # Signals in two layers could disagree, and none may be passed over.
        if event.regs and layer.regs and event.regs != layer.regs:
            raise ValueError("two sets of regulations")
        event.regs = event.regs or layer.regs
        if layer.ext and layer.ext.privacy_treatments:
            event.ext = layer.ext
        event.test = event.test or layer.test
        event.ts = layer.ts if event.ts is None else event.ts
        event.exchange = layer.exchange if event.exchange is None else event.exchange
    return event


def request_events(
    requests: Sequence[Request], exchange: Sequence[str | int], times: Times, vendor: int | None, geo: bool
) -> Events:
    """`exchange` is each request's sender. Coordinates are read only if `geo` asks for them."""
    sent = [request.device or NO_DEVICE for request in requests]
    stance = _stances(requests, sent, vendor)
    device = devices(objects([d.ifa or "" if d.ext is None else _lasting_ifa(d, d.ext) for d in sent]))
    for row in np.flatnonzero(~device.astype(bool)).tolist():
        if (ifa := sent[row].ifa) and ids.is_zeroed(ifa):
            stance[row] = privacy.Stance.BARRED
        else:
            device[row] = _other_id(sent[row], requests[row].user, exchange[row]) or ""
    ipv6 = [d.ipv6 or "" for d in sent]
    truncated = [d.iptr for d in sent]
    test = [request.test for request in requests]
    return Events(
        flat=False,
        malformed=np.zeros(len(sent), bool),
        stance=stance,
        device=device,
        time=times.column([request.ts for request in requests]),
        ip=objects([d.ip or "" for d in sent]),
        ipv6=objects(ipv6) if any(ipv6) else None,
        coordinates=_coordinates(sent) if geo else None,
        connection=per_value(connection, [d.connectiontype or d.contype for d in sent], np.uint8),
        truncated=per_value(privacy.is_set, truncated, bool) if any(truncated) else None,
        test=per_value(privacy.is_set, test, bool) if any(test) else None,
        exchange=exchange,
    )


def _stances(requests: Sequence[Request], sent: list[Device], vendor: int | None) -> Any:
    known: Memo[tuple[Any, ...], int] = Memo(lambda key: privacy.stance(_signals(*key), vendor).value)
    found = [
        known[
            d.lmt,
            d.dnt,
            d.ext and d.ext.atts,
            d.geo and d.geo.country,
            r.regs,
            r.ext and r.ext.privacy_treatments,
        ]
        for r, d in zip(requests, sent, strict=True)
    ]
    stances = np.frombuffer(bytearray(found), np.uint8)
    privacy.settle(stances, lambda rows: [_consent(requests[row].user) for row in rows], vendor)
    return stances


def _signals(
    lmt: Scalar, dnt: Scalar, atts: Scalar, country: Scalar, regs: Any, treatments: Any
) -> Iterator[tuple[str, Any]]:
    yield from (("lmt", lmt), ("dnt", dnt), ("atts", atts), ("country", country))
    for part in (regs, regs and regs.ext):
        if part:
            yield from zip(RegsExt.__struct_fields__, msgspec.structs.astuple(part), strict=False)
    if treatments and treatments.non_personalized_ads_reason not in (None, (), ""):
        yield "non_personalized", True


def _consent(user: User | None) -> object:
    if user is None or user.ext is None or user.ext.consent is None:
        return user and user.consent
    return user.ext.consent if user.consent is None else (user.consent, user.ext.consent)


def _is_fleeting(device: Device, ext: DeviceExt) -> bool:
    """Whether the IFA field holds an id for one session or one vendor."""
    if ext.ifa_type and str(ext.ifa_type).strip().lower() in _FLEETING:
        return True
    return bool(ext.ifv and device.ifa) and str(ext.ifv).lower() == str(device.ifa).lower()


def _lasting_ifa(device: Device, ext: DeviceExt) -> str:
    return "" if (ext.ifa_type or ext.ifv) and _is_fleeting(device, ext) else device.ifa or ""


def _other_id(device: Device, user: User | None, exchange: object) -> str | None:
    if (device.dpidsha1 or device.dpidmd5) and not (device.ext and _is_fleeting(device, device.ext)):
        for kind, digest in (("dpidsha1", device.dpidsha1), ("dpidmd5", device.dpidmd5)):
            if digest and (found := ids.hashed_id(kind, digest)):
                return found
    if user is None:
        return None
    if user.buyeruid and (found := _cookie("buyeruid", user.buyeruid, user)):
        return found
    return _cookie(f"userid:{exchange_name(exchange)}", user.id, user) if user.id else None


def _cookie(namespace: str, value: str | int, user: User) -> str | None:
    """An id that the sender also lists as inferred was guessed from the address, so using it is circular."""
    for raw in (user.eids, user.ext and user.ext.eids):
        if raw and b'"mm"' in bytes(raw):
            try:
                inferred = [eid for eid in _eids(raw) if number(eid.mm) == _INFERRED]
            except ValueError:
                continue
            if any(str(uid.id) == str(value) for eid in inferred for uid in eid.uids or ()):
                return None
    return ids.cookie_id(namespace, str(value))


def _coordinates(sent: list[Device]) -> tuple[Numbers, Numbers]:
    points = np.array([_point(d.geo) for d in sent], np.float64).reshape(-1, 2)
    return points[:, 0], points[:, 1]


def _point(geo: Geo | None) -> tuple[float, float]:
    if geo is None:
        return math.nan, math.nan
    source = _number(geo.type)
    if source == _FROM_IP or (not source > 0 and _number(geo.ipservice) > 0):
        return math.nan, math.nan
    return _number(geo.lat), _number(geo.lon)


def _number(raw: msgspec.Raw) -> float:
    try:
        return number(msgspec.json.decode(raw)) if raw else math.nan
    except ValueError:
        return UNREADABLE

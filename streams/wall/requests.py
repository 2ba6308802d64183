"""Bid requests as event columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from streams.wall import ids, privacy
from streams.wall.columns import Memo, Scalar, devices, number, objects
from streams.wall.events import Events, connection, exchange_name
from streams.wall.geo import Geos
from streams.wall.openrtb import Device, DeviceExt, Eid, RegsExt, Request, User
from streams.wall.publishers import request_publishers
from streams.wall.rules import Rules
from streams.wall.times import Times

NO_DEVICE = Device()
_FLEETING = {"sessionid", "session", "idfv", "ifv", "vendorid", "vendor_id", "appsetid"}
_INFERRED = 5
_eids = msgspec.json.Decoder(list[Eid]).decode


def unwrap(event: Request) -> Request:
    """One request from an event's layers. Of two values for a field, the outer one holds."""
    layer = event
    while isinstance(inner := layer.request or layer.openrtb or layer.context, Request):
        layer = inner
        event.device = event.device or layer.device
        event.user = event.user or layer.user
        event.app, event.site = event.app or layer.app, event.site or layer.site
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


def request_events(requests: Sequence[Request], exchange: Sequence[str | int], times: Times, rules: Rules) -> Events:
    """`exchange` is each request's sender. Coordinates are read only if the rules need them."""
    vendor = rules.settings.tcf_vendor
    geos = Geos(requests) if rules.reads_coordinates else None
    traits: Memo[tuple[Any, ...], int] = Memo(lambda _: len(traits))
    ifas, ips, ipv6s, stamps, kinds = [], [], [], [], []
    # The one loop that touches every request. Whatever has few distinct values goes into its traits.
    for request in requests:
        d = request.device or NO_DEVICE
        ext, place, more = d.ext, d.geo, request.ext
        fleeting = ext is not None and (ext.ifa_type or ext.ifv) and is_fleeting(d, ext)
        ifas.append("" if fleeting else d.ifa or "")
        ips.append(d.ip or "")
        ipv6s.append(d.ipv6 or "")
        stamps.append(request.ts)
        key = (
            d.connectiontype or d.contype, d.iptr, request.test,
            d.lmt, d.dnt, ext and ext.atts, place and place.country, request.regs, more and more.privacy_treatments,
        )  # fmt: skip
        kinds.append(traits[key])
    meanings = np.array([_meaning(key, vendor) for key in traits], np.uint8).reshape(-1, 4)
    connections, truncated, test, stance = meanings.T[:, np.fromiter(kinds, np.intp, len(kinds))]
    privacy.settle(stance, lambda rows: [consent_strings(requests[row].user) for row in rows], vendor)
    device = devices(objects(ifas), ids.ifa_id)
    for row in np.flatnonzero(~device.astype(bool)).tolist():
        d = requests[row].device or NO_DEVICE
        if d.ifa and ids.is_zeroed(d.ifa):
            stance[row] = privacy.Stance.BARRED
        else:
            device[row] = other_id(d, requests[row].user, exchange[row]) or ""
    return Events(
        flat=False,
        malformed=np.zeros(len(requests), bool),
        stance=stance,
        device=device,
        time=times.column(stamps),
        ip=objects(ips),
        ipv6=objects(ipv6s) if any(ipv6s) else None,
        coordinates=geos.own_position() if geos and rules.reads_places else None,
        connection=connections,
        truncated=truncated.astype(bool),
        test=test.astype(bool),
        exchange=exchange,
        publisher=objects(request_publishers(requests)),
        position=geos.position if geos else None,
        areas=geos.areas if geos else None,
    )


def _meaning(traits: tuple[Any, ...], vendor: int | None) -> tuple[int, ...]:
    kind, iptr, test, *given = traits
    return (
        connection(kind),
        privacy.is_set(iptr),
        privacy.is_set(test),
        privacy.stance(signals(*given), vendor),
    )


def signals(
    lmt: Scalar, dnt: Scalar, atts: Scalar, country: Scalar, regs: Any, treatments: Any
) -> Iterator[tuple[str, Any]]:
    yield from (("lmt", lmt), ("dnt", dnt), ("atts", atts), ("country", country))
    for part in (regs, regs and regs.ext):
        if part:
            yield from zip(RegsExt.__struct_fields__, msgspec.structs.astuple(part), strict=False)
    if treatments and treatments.non_personalized_ads_reason not in (None, (), ""):
        yield "non_personalized", True


def consent_strings(user: User | None) -> object:
    if user is None or user.ext is None or user.ext.consent is None:
        return user and user.consent
    return user.ext.consent if user.consent is None else (user.consent, user.ext.consent)


def is_fleeting(device: Device, ext: DeviceExt) -> bool:
    """Whether the IFA field holds an id for one session or one vendor."""
    if ext.ifa_type and str(ext.ifa_type).strip().lower() in _FLEETING:
        return True
    return bool(ext.ifv and device.ifa) and str(ext.ifv).lower() == str(device.ifa).lower()


def other_id(device: Device, user: User | None, exchange: object) -> str | None:
    if (device.dpidsha1 or device.dpidmd5) and not (device.ext and is_fleeting(device, device.ext)):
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

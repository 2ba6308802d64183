"""Bid requests as event columns."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.events import Events, connection, exchange_name
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import Scalar, number, per_value
from geosim.streams.wall.reading.geo import Geos
from geosim.streams.wall.reading.openrtb import Device, DeviceExt, Eid, RegsExt, Request, User
from geosim.streams.wall.reading.publishers import request_publisher
from geosim.streams.wall.rules import ids, privacy
from geosim.streams.wall.rules.devices import devices
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Rules

NO_DEVICE = Device()
STANCE_BITS = 24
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


@dataclass(slots=True, kw_only=True)
class Requests:
    """What the rules need from bid requests, whether the scanner or the decoder read them."""

    ifa: Texts
    """Less any that is fleeting."""
    ip: Texts
    ipv6: Texts
    stamps: Collection[Scalar]
    meaning: Ints
    exchange: Coded
    publisher: Coded
    consents: Callable[[list[int]], Collection[object]]
    """Of some rows that wait on consent."""
    whole: Callable[[Ints], Iterable[Request]]
    """Of some rows whose IFA is no UUID."""
    geos: Geos | None = None

    def events(self, rules: Rules, times: Times, sender: Coded) -> Events:
        """`sender` is the exchange of requests that name none."""
        connections, truncated, test, stance = self.meaning.astype("<u4").view(np.uint8).reshape(-1, 4).T.copy()
        privacy.settle(stance, self.consents, rules.settings.tcf_vendor)
        device, exchange, geos = devices(self.ifa, ids.ifa_id), self.exchange.otherwise(sender), self.geos
        if len(rows := (~device.given).nonzero()[0]):
            senders = map(exchange.values.__getitem__, exchange.codes[rows].tolist())
            others = list(map(other_id, self.whole(rows), senders))
            stance[rows[np.array([other is None for other in others], bool)]] = privacy.Stance.BARRED
            device = device.replaced(rows, Texts.of([other or "" for other in others]))
        return Events(
            flat=False,
            malformed=np.zeros(len(device), bool),
            stance=stance,
            device=device,
            time=times.column(self.stamps),
            ip=self.ip,
            ipv6=self.ipv6,
            coordinates=geos.own_position() if geos and rules.reads_places else None,
            connection=connections,
            truncated=truncated.astype(bool),
            test=test.astype(bool),
            exchange=exchange,
            publisher=self.publisher,
            position=geos.position if geos else None,
            areas=geos.areas if geos else None,
        )


def collected(requests: list[Request], rules: Rules) -> Requests:
    given, vendor = [request.device or NO_DEVICE for request in requests], rules.settings.tcf_vendor
    return Requests(
        ifa=Texts.of([usable_ifa(device) for device in given]),
        ip=Texts.of([device.ip or "" for device in given]),
        ipv6=Texts.of([device.ipv6 or "" for device in given]),
        stamps=[request.ts for request in requests],
        meaning=per_value(partial(meaning, vendor), list(map(traits, requests, given)), np.int64),
        exchange=Coded.of([request.exchange for request in requests]),
        publisher=Coded.of(list(map(request_publisher, requests))),
        consents=lambda rows: [consent_strings(requests[row].user) for row in rows],
        whole=lambda rows: map(requests.__getitem__, rows.tolist()),
        geos=Geos(requests) if rules.reads_coordinates else None,
    )


def usable_ifa(device: Device) -> str:
    ext = device.ext
    return "" if ext and (ext.ifa_type or ext.ifv) and is_fleeting(device, ext) else device.ifa or ""


def traits(request: Request, device: Device) -> tuple[Any, ...]:
    """All that `meaning` depends on. It has few distinct values."""
    ext, place, more = device.ext, device.geo, request.ext
    return (
        device.connectiontype or device.contype, device.iptr, request.test, device.lmt, device.dnt,
        ext and ext.atts, place and place.country, request.regs, more and more.privacy_treatments,
    )  # fmt: skip


@lru_cache(maxsize=4096)
def meaning(vendor: int | None, traits: tuple[Any, ...]) -> int:
    """Four bytes, from the lowest: the connection, `iptr`, `test` and the stance."""
    kind, iptr, test, *given = traits
    parts = connection(kind), privacy.is_set(iptr), privacy.is_set(test), privacy.stance(_signals(*given), vendor)
    return int.from_bytes(bytes(parts), "little")


def _signals(
    lmt: Scalar, dnt: Scalar, atts: Scalar, country: Scalar, regs: Any, treatments: Any
) -> Iterator[tuple[str, Any]]:
    yield from (("lmt", lmt), ("dnt", dnt), ("atts", atts), ("country", country))
    for part in (regs, regs and regs.ext):
        if part:
            yield from zip(RegsExt.__struct_fields__, msgspec.structs.astuple(part), strict=False)
    if treatments and treatments.non_personalized_ads_reason not in (None, (), ""):
        yield "non_personalized", True


def consent_strings(user: User | None) -> object:
    return user and either_consent(user.consent, user.ext and user.ext.consent)


def either_consent(own: object, in_ext: object) -> object:
    return own if in_ext is None else in_ext if own is None else (own, in_ext)


def is_fleeting(device: Device, ext: DeviceExt) -> bool:
    """Whether the IFA field holds an id for one session or one vendor."""
    if ext.ifa_type and str(ext.ifa_type).strip().lower() in _FLEETING:
        return True
    return bool(ext.ifv and device.ifa) and str(ext.ifv).lower() == str(device.ifa).lower()


def other_id(request: Request, exchange: object) -> str | None:
    """The id of a request whose IFA is of no use: "" if it has none, and None if that IFA was zeroed to refuse one."""
    device, user = request.device or NO_DEVICE, request.user
    if device.ifa and ids.is_zeroed(device.ifa):
        return None
    if (device.dpidsha1 or device.dpidmd5) and not (device.ext and is_fleeting(device, device.ext)):
        for kind, digest in (("dpidsha1", device.dpidsha1), ("dpidmd5", device.dpidmd5)):
            if digest and (found := ids.hashed_id(kind, digest)):
                return found
    if user is None:
        return ""
    if user.buyeruid and (found := _cookie("buyeruid", user.buyeruid, user)):
        return found
    return (_cookie(f"userid:{exchange_name(exchange)}", user.id, user) or "") if user.id else ""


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

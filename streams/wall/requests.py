"""Bid requests as event columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from streams.wall import ids, privacy
from streams.wall.columns import Scalar, blanks, devices, number, objects
from streams.wall.events import Events, connection, exchange_name
from streams.wall.geo import Geos
from streams.wall.openrtb import Device, DeviceExt, Eid, RegsExt, Request, User
from streams.wall.publishers import request_publishers
from streams.wall.rules import Rules
from streams.wall.times import Times

NO_DEVICE = Device()
_NOT_PLAINLY_ALLOWED = 1 << 24
_REMEMBERED = 2_000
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


class RequestColumns:
    """Takes what the rules need from each request, so that the request itself can go at once."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._meanings = rules.meanings
        self._ifas: list[str] = []
        self._ips: list[str] = []
        self._stamps: list[Scalar] = []
        self._meaning: list[int] = []
        self._publishers: list[str] = []
        self._ipv6s: dict[int, str] = {}
        self._consents: dict[int, object] = {}
        self._without_uuid: dict[int, tuple[Device, User | None]] = {}
        self._located: list[Request] = []

    def add(self, requests: Sequence[Request]) -> None:
        ifas, ips, stamps, meanings, known = self._ifas, self._ips, self._stamps, self._meaning, self._meanings
        if len(known) > _REMEMBERED:
            known.clear()
        # The one loop that touches every request. Whatever has few distinct values goes into its traits.
        for request in requests:
            d = request.device or NO_DEVICE
            ext, place, more, ifa = d.ext, d.geo, request.ext, d.ifa or ""
            traits = (
                d.connectiontype or d.contype, d.iptr, request.test,
                d.lmt, d.dnt, ext and ext.atts, place and place.country, request.regs, more and more.privacy_treatments,
            )  # fmt: skip
            if (meaning := known.get(traits)) is None:
                meaning = known[traits] = _meaning(traits, self._rules.settings.tcf_vendor)
            if meaning >= _NOT_PLAINLY_ALLOWED:
                self._consents[len(ifas)] = consent_strings(request.user)
            if ext is not None and (ext.ifa_type or ext.ifv) and is_fleeting(d, ext):
                ifa = ""
            if len(ifa) != 36 or ifa[8] != "-":
                self._without_uuid[len(ifas)] = d, request.user
            if d.ipv6:
                self._ipv6s[len(ifas)] = d.ipv6
            ifas.append(ifa)
            ips.append(d.ip or "")
            stamps.append(request.ts)
            meanings.append(meaning)
        self._publishers += request_publishers(requests)
        if self._rules.reads_coordinates:
            self._located += requests

    def events(self, exchange: Sequence[str | int], times: Times) -> Events:
        """`exchange` is each request's sender."""
        rules, count = self._rules, len(self._ifas)
        connections, truncated, test, stance = np.fromiter(self._meaning, "<u4", count).view(np.uint8).reshape(-1, 4).T
        privacy.settle(stance, lambda rows: list(map(self._consents.__getitem__, rows)), rules.settings.tcf_vendor)
        device = devices(objects(self._ifas), ids.ifa_id)
        for row in np.flatnonzero(~device.astype(bool)).tolist():
            d, user = self._without_uuid.get(row) or (Device(self._ifas[row]), None)
            if d.ifa and ids.is_zeroed(d.ifa):
                stance[row] = privacy.Stance.BARRED
            else:
                device[row] = other_id(d, user, exchange[row]) or ""
        ipv6 = None
        if self._ipv6s:
            ipv6 = blanks(count)
            ipv6[list(self._ipv6s)] = list(self._ipv6s.values())
        geos = Geos(self._located) if rules.reads_coordinates else None
        return Events(
            flat=False,
            malformed=np.zeros(count, bool),
            stance=stance,
            device=device,
            time=times.column(self._stamps),
            ip=objects(self._ips),
            ipv6=ipv6,
            coordinates=geos.own_position() if geos and rules.reads_places else None,
            connection=connections,
            truncated=truncated.astype(bool),
            test=test.astype(bool),
            exchange=exchange,
            publisher=objects(self._publishers),
            position=geos.position if geos else None,
            areas=geos.areas if geos else None,
        )


def _meaning(traits: tuple[Any, ...], vendor: int | None) -> int:
    """Four bytes, from the lowest: the connection, `iptr`, `test` and the stance."""
    kind, iptr, test, *given = traits
    parts = connection(kind), privacy.is_set(iptr), privacy.is_set(test), privacy.stance(signals(*given), vendor)
    return int.from_bytes(bytes(parts), "little")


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

"""Bid requests as event columns."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.events import Events, connection, exchange_name
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import Scalar, number, per_value
from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.geo import Geos
from geosim.streams.wall.reading.openrtb import Device, DeviceExt, Eid, Request, User
from geosim.streams.wall.reading.publishers import request_publisher
from geosim.streams.wall.reading.signals import request_findings
from geosim.streams.wall.rules import ids, privacy
from geosim.streams.wall.rules.consent.findings import BARRED
from geosim.streams.wall.rules.device_types import device_kind
from geosim.streams.wall.rules.devices import devices
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Rules

NO_DEVICE = Device()
_FLEETING = {"sessionid", "session", "idfv", "ifv", "vendorid", "vendor_id", "appsetid"}
_INFERRED = 5
_eids = msgspec.json.Decoder(list[Eid]).decode


@dataclass(slots=True, kw_only=True)
class Requests:
    """What the rules need from bid requests, whether the scanner or the decoder read them."""

    ifa: Texts
    """Less any that is fleeting."""
    ip: Texts
    ipv6: Texts
    stamps: Collection[Scalar]
    packed_flags: Ints
    findings: Ints
    """Of the privacy signals."""
    exchange: Coded
    publisher: Coded
    whole: Callable[[Ints], Iterable[Request]]
    """Of some rows whose IFA is no UUID."""
    geos: Geos | None = None

    def events(self, times: Times, sender: Coded) -> Events:
        """`sender` is the exchange of requests that name none."""
        connections, truncated, test, kinds = self.packed_flags.astype("<u4").view(np.uint8).reshape(-1, 4).T.copy()
        device, exchange, geos = devices(self.ifa, ids.ifa_id), self.exchange.otherwise(sender), self.geos
        if len(rows := (~device.given).nonzero()[0]):
            senders = map(exchange.values.__getitem__, exchange.codes[rows].tolist())
            others = list(map(other_id, self.whole(rows), senders))
            self.findings[rows[np.array([other is None for other in others], bool)]] |= BARRED
            device = device.replaced(rows, Texts.of([other or "" for other in others]))
        return Events(
            flat=False,
            malformed=np.zeros(len(device), bool),
            permission=privacy.permissions(self.findings),
            device=device,
            time=times.column(self.stamps),
            ip=self.ip,
            ipv6=self.ipv6,
            positions=geos.positions if geos else None,
            device_kind=kinds,
            connection=connections,
            truncated=truncated.astype(bool),
            test=test.astype(bool),
            exchange=exchange,
            publisher=self.publisher,
            areas=geos.areas if geos else None,
        )


def collected(requests: list[Request], rules: Rules) -> Requests:
    given = [request.device or NO_DEVICE for request in requests]
    strings = consent_strings(rules.settings.tcf_vendor)
    return Requests(
        ifa=Texts.of([usable_ifa(device) for device in given]),
        ip=Texts.of([device.ip or "" for device in given]),
        ipv6=Texts.of([device.ipv6 or "" for device in given]),
        stamps=[request.ts for request in requests],
        packed_flags=per_value(packed_flags, list(map(flag_fields, requests, given)), np.int64),
        findings=np.array([request_findings(request, strings) for request in requests], np.int64),
        exchange=Coded.of([request.exchange for request in requests]),
        publisher=Coded.of(list(map(request_publisher, requests))),
        whole=lambda rows: map(requests.__getitem__, rows.tolist()),
        geos=Geos(requests) if rules.reads_coordinates else None,
    )


def usable_ifa(device: Device) -> str:
    ext = device.ext
    return "" if ext and (ext.ifa_type or ext.ifv) and is_fleeting(device, ext) else device.ifa or ""


def flag_fields(request: Request, device: Device) -> tuple[Scalar, ...]:
    """The fields that `packed_flags` reads. They have few distinct values."""
    device_type = device.devicetype or device.type
    if type(device_type) in (list, dict):
        device_type = None
    return device.connectiontype or device.contype, device.iptr, request.test, device_type


def packed_flags(fields: tuple[Scalar, ...]) -> int:
    """A byte each, from the lowest: the sort of connection, whether `iptr` and `test` are set, and the kind."""
    connection_type, iptr, test, device_type = fields
    flags = connection(connection_type), privacy.is_set(iptr), privacy.is_set(test), device_kind(device_type)
    return int.from_bytes(bytes(flags), "little")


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

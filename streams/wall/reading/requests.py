"""Bid requests as event columns."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from geosim.scoring.arrays import Ints, Mask
from geosim.streams.wall.columns.events import Events, connection
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import Scalar, per_value
from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.geo import Geos
from geosim.streams.wall.reading.openrtb import Device, Request
from geosim.streams.wall.reading.publishers import request_publisher
from geosim.streams.wall.reading.request_ids import NO_DEVICE, Cookies, device_id, is_fleeting
from geosim.streams.wall.reading.signals import request_findings
from geosim.streams.wall.rules import ids, privacy
from geosim.streams.wall.rules.consent.findings import BARRED
from geosim.streams.wall.rules.device_types import device_kind
from geosim.streams.wall.rules.devices import devices
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Rules


@dataclass(slots=True, kw_only=True)
class Requests:
    """What the rules need from bid requests, whether the scanner or the decoder read them."""

    ifa: Texts
    """Less any that is fleeting."""
    cookies: Cookies | None = None
    ip: Texts
    ipv6: Texts
    timestamps: Collection[Scalar]
    packed_flags: Ints
    findings: Ints
    """Of the privacy signals."""
    exchange: Coded
    publisher: Texts
    decoded: Callable[[Ints], Iterable[Request]]
    """Gives some rows as whole requests."""
    geos: Geos | None = None

    def events(self, times: Times, sender: Coded) -> Events:
        """`sender` is the exchange of requests that name none."""
        connections, truncated, test, kinds = self.packed_flags.astype("<u4").view(np.uint8).reshape(-1, 4).T.copy()
        exchange, geos = self.exchange.otherwise(sender), self.geos
        device, is_withheld = self._devices(exchange)
        return Events(
            flat=False,
            malformed=np.zeros(len(device), bool),
            permission=privacy.permissions(self.findings | BARRED * is_withheld),
            device=device,
            time=times.column(self.timestamps),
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

    def _devices(self, exchange: Coded) -> tuple[Texts, Mask]:
        """What `device_id` gives for each request, and whether its IFA was zeroed. Few need a call of their own."""
        device = devices(self.ifa, ids.ifa_id)
        is_open, is_withheld = ~device.given, np.zeros(len(device), bool)
        if self.cookies and is_open.any():
            cookie_ids, is_known = self.cookies.device_ids(~self.ifa.given, exchange)
            device, is_open = device.otherwise(cookie_ids), is_open & ~is_known
        rows = is_open.nonzero()[0]
        senders = map(exchange.values.__getitem__, exchange.codes[rows].tolist())
        found = list(map(device_id, self.decoded(rows), senders))
        is_withheld[rows] = [one is None for one in found]
        return device.replaced(rows, Texts.of([one or "" for one in found])), is_withheld


def as_columns(requests: list[Request], rules: Rules) -> Requests:
    given = [request.device or NO_DEVICE for request in requests]
    strings = consent_strings(rules.settings.tcf_vendor)
    return Requests(
        ifa=Texts.of(["" if is_fleeting(device) else device.ifa or "" for device in given]),
        ip=Texts.of([device.ip or "" for device in given]),
        ipv6=Texts.of([device.ipv6 or "" for device in given]),
        timestamps=[request.ts for request in requests],
        packed_flags=per_value(packed_flags, list(map(flag_fields, requests, given)), np.int64),
        findings=np.array([request_findings(request, strings) for request in requests], np.int64),
        exchange=Coded.of([request.exchange for request in requests]),
        publisher=Texts.of(list(map(request_publisher, requests))),
        decoded=lambda rows: map(requests.__getitem__, rows.tolist()),
        geos=Geos.of(requests) if rules.reads_coordinates else None,
    )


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

"""Who a raw bid request is from, and whether it may be used, by the wall's rules."""

import threading

import msgspec

from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.layers import unwrap
from geosim.streams.wall.reading.openrtb import Request
from geosim.streams.wall.reading.request_ids import device_id
from geosim.streams.wall.reading.signals import request_findings
from geosim.streams.wall.reading.single_scanner import SingleScanner
from geosim.streams.wall.rules.consent.findings import ALL
from geosim.streams.wall.rules.privacy import Permission, permission

_decode = msgspec.json.Decoder(Request).decode
_IS_PERMITTED = [permission(findings) < Permission.NONE for findings in range(ALL + 1)]


class RequestReader(threading.local):
    """Each thread that uses it gets a scanner of its own."""

    def __init__(self, tcf_vendor: int | None) -> None:
        self._strings = consent_strings(tcf_vendor)
        self._strings.compile()
        self._scan = SingleScanner(tcf_vendor).read

    def permitted_device(self, request: bytes, exchange: str) -> bytes | bytearray | None:
        """The canonical id in UTF-8, or None if the request is malformed, has no id or carries a refusal."""
        device, findings = (type(request) is bytes and self._scan(request)) or self._decoded(request, exchange)
        return device if device and _IS_PERMITTED[findings & ALL] else None

    def _decoded(self, request: bytes, exchange: str) -> tuple[bytes, int]:
        """The id and the privacy findings of any request, more slowly than the scanner finds them."""
        try:
            event = unwrap(_decode(request))
        except (ValueError, RecursionError):
            return b"", 0
        device = device_id(event, event.exchange or exchange) or ""
        return device.encode(), request_findings(event, self._strings)

"""The wall's rules on who a bid request is from, for one request at a time, as a bidder meets them."""

from geosim.streams.wall.reading import requests
from geosim.streams.wall.reading.consent_strings import ConsentStrings
from geosim.streams.wall.reading.openrtb import Request
from geosim.streams.wall.reading.signals import request_findings
from geosim.streams.wall.rules import ids
from geosim.streams.wall.rules.privacy import Permission, permission


def device_of(request: Request, exchange: str) -> str | None:
    """The canonical id."""
    ifa = requests.usable_ifa(request.device or requests.NO_DEVICE)
    return ids.ifa_id(ifa) or requests.other_id(request, request.exchange or exchange) or None


def is_permitted(request: Request, strings: ConsentStrings) -> bool:
    return permission(request_findings(request, strings)) < Permission.NONE

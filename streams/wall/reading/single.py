"""The wall's rules on who a bid request is from, for one request at a time, as a bidder meets them."""

from geosim.streams.wall.reading import requests
from geosim.streams.wall.reading.openrtb import Device, Request
from geosim.streams.wall.rules import ids, privacy


def device_of(request: Request, device: Device, exchange: str) -> str | None:
    """The canonical id."""
    return ids.ifa_id(requests.usable_ifa(device)) or requests.other_id(request, request.exchange or exchange) or None


def is_permitted(request: Request, device: Device, vendor: int | None) -> bool:
    stance = requests.meaning(vendor, requests.traits(request, device)) >> requests.STANCE_BITS
    return not stance or privacy.allows(privacy.Stance(stance), vendor, requests.consent_strings(request.user))

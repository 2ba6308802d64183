"""The wall's rules on who a bid request is from, for one request at a time, as a bidder meets them."""

from functools import lru_cache
from typing import Any

from streams.wall import ids, privacy, requests
from streams.wall.openrtb import Device, Request


def device_of(request: Request, device: Device, exchange: str) -> str | None:
    """The canonical id."""
    if ifa := device.ifa:
        if not (device.ext and requests.is_fleeting(device, device.ext)) and (found := ids.ifa_id(ifa)):
            return found
        if ids.is_zeroed(ifa):
            return None
    return requests.other_id(device, request.user, request.exchange or exchange)


def is_permitted(request: Request, device: Device, vendor: int | None) -> bool:
    ext, geo, more = device.ext, device.geo, request.ext
    stance = _stance(
        vendor,
        device.lmt,
        device.dnt,
        ext and ext.atts,
        geo and geo.country,
        request.regs,
        more and more.privacy_treatments,
    )
    return not stance or privacy.allows(stance, vendor, requests.consent_strings(request.user))


@lru_cache(maxsize=4096)
def _stance(vendor: int | None, *signals: Any) -> privacy.Stance:
    return privacy.stance(requests.signals(*signals), vendor)

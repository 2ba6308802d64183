"""A device's kind, from OpenRTB's `devicetype` or from the word that first-party events give instead."""

from geosim.scoring.kinds import DeviceKind
from geosim.streams.wall.columns.values import is_null, number
from geosim.streams.wall.rules.ids import opaque

_SPELLINGS = {
    # OpenRTB's 1 is "mobile or tablet", and most of those are phones. 7 is a set-top box.
    DeviceKind.PHONE: "1 4 phone smartphone mobile mobilephone highendphone iphone",
    DeviceKind.TABLET: "5 tablet ipad",
    DeviceKind.COMPUTER: "2 computer personalcomputer pc desktop laptop",
    DeviceKind.TV: "3 7 tv ctv television connectedtv smarttv settopbox stb",
}
_KIND_OF = {spelling: kind for kind, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def device_kind(device_type: object) -> DeviceKind:
    if is_null(device_type) or isinstance(device_type, bool):
        return DeviceKind.UNKNOWN
    if (code := number(device_type)).is_integer():
        return _KIND_OF.get(f"{code:.0f}", DeviceKind.OTHER) if code > 0 else DeviceKind.UNKNOWN
    word = "".join(filter(str.isalpha, (opaque(str(device_type)) or "").lower()))
    return _KIND_OF.get(word, DeviceKind.OTHER) if word else DeviceKind.UNKNOWN

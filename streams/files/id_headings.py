"""Which columns of a list hold its ids, by their headings."""

import re

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields

Columns = dict[int, str]
"""The position of each column of ids, and the prefix that its heading gives them, such as `buyeruid:`."""

_MACRO = re.compile(r"\s*([{\[<%$#@]|__)")
_PREFIXED = re.compile(r"(?:user|device)?(buyeruid|dpidsha1|dpidmd5)")
_PLATFORM = re.compile(
    r"(device|mobile|ios|android|apple|google|platform)*"
    r"(ifa|idfa|gaid|aaid|adid|maid|madid|rida|advertisingid|mobiledeviceid|mobileadvertiserid)+(id)?"
)
_DIGEST = re.compile(r"\D*(md5|sha(1|224|256|384|512)|hash)(\D|base64)*")
_PLAIN = {"id", "seed", "seedid", "identifier", "uuid", "cookie", "cookieid"}
_SOME_ID = re.compile(r"[A-Za-z_-]+( ?[_ .-](?i:ids?)|(?<=[a-z])I[Dd]s?)")


def id_columns(headings: list[str]) -> Columns:
    """Columns for each platform (`idfa`, `gaid`, `buyeruid`) serve together, also with one called `device_id`."""
    names = _singular(headings)
    platforms = {at: "" for at, name in enumerate(names) if _PLATFORM.fullmatch(name)}
    prefixed = {at: f"{kind[1]}:" for at, name in enumerate(names) if (kind := _PREFIXED.fullmatch(name))}
    exact = [at for at, name in enumerate(names) if name == "deviceid"]
    others = exact or [at for at, name in enumerate(names) if _names_a_device(name) and at not in platforms | prefixed]
    if not (others or platforms or prefixed):
        others = [at for at, name in enumerate(names) if name in _PLAIN or _DIGEST.fullmatch(name)]
    if len(names) == 1 and names[0] and not prefixed and _SOME_ID.fullmatch(headings[0].strip()):
        return {0: ""}
    if len(others) > 1 or (others and platforms and not exact):
        listed = " and ".join(repr(headings[at].strip()) for at in sorted([*others, *platforms]))
        raise GeosimError(f"The columns {listed} could each hold the ids; call the right one device_id.")
    return dict.fromkeys(others, "") | platforms | prefixed


def names_a_device(headings: list[str]) -> bool:
    """Whether a heading says that its ids are of devices. A column called `id` may be a row number."""
    return any(_names_a_device(name) or _PREFIXED.fullmatch(name) for name in _singular(headings))


def _names_a_device(name: str) -> bool:
    return fields.field_named(name) == "device_id" or bool(_PLATFORM.fullmatch(name))


def _singular(headings: list[str]) -> list[str]:
    """An unfilled macro, such as {{idfa}}, is an invalid entry and no heading."""
    return ["" if _MACRO.match(heading) else fields.plain(heading).removesuffix("s") for heading in headings]

"""Judges the columns of devices and addresses by their first values, and asks when in doubt."""

import re
from collections.abc import Iterable

from geosim.streams.files.inspection.sample import Sample, all_shown, as_typed, mostly, shown
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.naming import choosing, plans
from geosim.streams.wall.reading.naming.lookalikes import words
from geosim.streams.wall.reading.naming.names import IGNORED, Naming, parsed
from geosim.streams.wall.rules.ids import canonical_device, uuid_id

_DEVICE_NAME = re.compile(r"\b(ifa|idfa|gaid|aaid|adid|maid|advertising|tdid)\b|\bdevice( \w+)? ?(id|uuid)\b")
_PERSON_NAME = re.compile(r"\b(user|visitor)( \w+)? ?id\b|\b(uid|cookie)\b")
_HANDSET = re.compile(r"(?i)(iphone|ipad|ipod) ?\d+,\d|iphone (\d|x|se)|sm-[a-z]\d{3}|(pixel|galaxy|moto|redmi) \w")
_DEVICE_KIND = re.compile(r"(?i)mobile|desktop|tablet|(smart|i)?phone|ipad|android|ios|c?tv|pc|web|console|other")
_LEAST_ADDRESS = 1 << 24
_LONG_ID = 12


def check_device(file: str, sample: Sample, found: plans.Plan, naming: Naming) -> None:
    """Raises if the column that its name suggests for the device may be the buyer, the ad or the handset model."""
    at = found.chosen.get("device_id", found.chosen.get("adid"))
    if at is None or any(naming.mapped.get(field) for field in fields.IDS):
        return
    name = parsed(sample.names[at], naming.envelope)
    if name.plain in fields.PLATFORM_IDS:
        return
    passed = {*found.chosen.values(), *choosing.mapped_positions(IGNORED, sample.names, naming)}
    others = [other for other in range(len(sample.names)) if other not in passed]
    may_be_buyer = "device_id" not in found.chosen
    named = [other for other in others if _is_named_like_an_id(sample.names[other]) and sample.given(other)]
    rivals = [sample.names[other] for other in named if may_be_buyer or _is_rival(sample, other, at)]
    ids = [device for text in sample.given(at) if (device := canonical_device(text))]
    if rivals:
        doubt = f"{all_shown(rivals)} may be the device"
    elif may_be_buyer and (not mostly(uuid_id, ids) or 2 * len(set(ids)) <= len(ids)):
        doubt = "it may be the buyer's or the ad's id"
    elif mostly(_HANDSET.match, ids) or (name.plain == "device" and mostly(_DEVICE_KIND.fullmatch, ids)):
        doubt = "it holds models or kinds of device"
    else:
        return
    raise GeosimError(
        f"The column {shown(sample.names[at])} of {file} was not taken for the device, as {doubt}. "
        f"Name the device's column with --column device_id=NAME.{uuid_hint(sample, others)}"
    )


def check_addresses(file: str, sample: Sample, found: plans.Plan) -> None:
    at = found.chosen.get("ip", next((at for path, at in found.request.items() if path[-1] == "ip"), None))
    given = [] if at is None else [text.removesuffix(".0") for text in sample.given(at)]
    if at is not None and all(map(str.isdecimal, given)) and any(int(text[:20]) >= _LEAST_ADDRESS for text in given):
        raise GeosimError(
            f"The column {shown(sample.names[at])} of {file} holds whole numbers. Export addresses as text, or give "
            f"--column place={as_typed(sample.names[at])} to take the numbers as opaque places."
        )


def zero_is_placeholder(sample: Sample, at: int) -> bool:
    """Among long ids, 0 stands for an unknown one. Among short ones it may be the first row number."""
    return mostly(lambda text: len(text) >= _LONG_ID, [text for text in sample.given(at) if text != "0"])


def uuid_hint(sample: Sample, among: Iterable[int]) -> str:
    holders = [sample.names[at] for at in among if mostly(uuid_id, sample.given(at))]
    return f" There are UUIDs in {all_shown(holders)}." if holders else ""


def _is_named_like_an_id(name: str) -> bool:
    return bool(_DEVICE_NAME.search(words(name)) or _PERSON_NAME.search(words(name)))


def _is_rival(sample: Sample, other: int, chosen: int) -> bool:
    """Whether a column has a device's UUIDs where the chosen one has short codes, or tells more rows apart."""
    both = zip(map(canonical_device, sample.column(chosen)), map(canonical_device, sample.column(other)), strict=True)
    pairs = {(own, theirs) for own, theirs in both if own and theirs}
    are_short = mostly(lambda text: len(text) < _LONG_ID, sample.given(chosen))
    if _DEVICE_NAME.search(words(sample.names[other])) and are_short and mostly(uuid_id, sample.given(other)):
        return True
    own_ids, their_ids = ({pair[side] for pair in pairs} for side in (0, 1))
    return bool(pairs) and len(their_ids) >= 2 * len(own_ids) and not mostly(uuid_id, list(own_ids))

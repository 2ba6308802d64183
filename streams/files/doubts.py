"""Judges the choice of columns by their first values, for tables and JSON alike, and asks when in doubt."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from geosim.streams.files.dates import FileTimes
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import is_null
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.layers import WRAPPERS
from geosim.streams.wall.reading.naming import choosing, plans
from geosim.streams.wall.reading.naming.lookalikes import PERMISSION, resembled_signal, words
from geosim.streams.wall.reading.naming.names import IGNORED, Naming, parsed, split
from geosim.streams.wall.rules.ids import canonical_device, uuid_id
from geosim.streams.wall.rules.privacy import flag
from geosim.streams.wall.rules.verdicts import is_name

_DEEPEST_ENVELOPE = 3
_TIME_NAME = re.compile(r"\b(time|timestamp|datetime|date|ts|epoch|utc|at$)\b|(time|timestamp)$")
_NOT_THE_EVENTS_TIME = re.compile(r"birth|dob|expir|sign ?up|regist|install|first|\bend|zone")
_DEVICE_NAME = re.compile(r"\b(ifa|idfa|gaid|aaid|adid|maid|advertising|tdid)\b|\bdevice( \w+)? ?(id|uuid)\b")
_PERSON_NAME = re.compile(r"\b(user|visitor)( \w+)? ?id\b|\b(uid|cookie)\b")
_HANDSET = re.compile(r"(?i)(iphone|ipad|ipod) ?\d+,\d|iphone (\d|x|se)|sm-[a-z]\d{3}|(pixel|galaxy|moto|redmi) \w")
_DEVICE_KIND = re.compile(r"(?i)mobile|desktop|tablet|(smart|i)?phone|ipad|android|ios|c?tv|pc|web|console|other")
_PRINTED_STRUCT = re.compile(r"\{[^\"]*(=|, ).*\}|Row\(\w+=.*", re.DOTALL)
_LEAST_ADDRESS = 1 << 24
_LONG_ID = 16


class Sample(NamedTuple):
    """The first rows of a table, or the first JSON events of one shape."""

    names: Sequence[str]
    column: Callable[[int], Sequence[str]]
    """The values at a position as text, with "" for none."""

    def given(self, at: int) -> list[str]:
        return [text.strip() for text in self.column(at) if not is_null(text)]


def shown(name: str) -> str:
    """A name in quotes. Where a header is data after all, its cells are raw values, and are not shown."""
    return repr(name.strip()) if is_safe_to_show(name) else "one with no plain name"


def is_safe_to_show(name: str) -> bool:
    return bool(name.strip()) and all(is_name(part.lower()) for part in (name.strip()[:40], *split(name)))


def with_envelope(file: str, names: Sequence[str], naming: Naming) -> Naming:
    """Finds the one key that the events stand under, unless the user named it or they stand under none."""
    if naming.envelope is not None:
        if all(parsed(name, naming.envelope).beside_envelope for name in names):
            raise GeosimError(f"Nothing in {file} stands under the key {naming.envelope!r} that --envelope names.")
        return naming
    parts = [split(name) for name in names]
    keys = dict.fromkeys(
        ".".join(one[:size]) for size in range(1, _DEEPEST_ENVELOPE + 1) for one in parts if one[size:]
    )
    if not keys or (bare := plans.evidence(names, naming)) == plans.SURE:
        return naming
    scores = {key: plans.evidence(names, naming._replace(envelope=key)) for key in keys}
    best = [key for key, score in scores.items() if score == max(scores.values()) > bare]
    outermost = [key for key in best if not any(key.startswith(f"{other}.") for other in best)]
    if len(outermost) > 1:
        listed = " and ".join(map(shown, outermost))
        raise GeosimError(f"{file} has events under the keys {listed}; choose one with --envelope KEY.")
    return naming._replace(envelope=outermost[0]) if outermost else naming


def time_columns(sample: Sample, found: plans.Plan, naming: Naming) -> list[str]:
    """Where no column has a usual name for the time: those that have a name and values like the event's time."""
    if "ts" in found.chosen or "ts" in naming.mapped:
        return []
    passed = {*found.chosen.values(), *choosing.mapped_positions(IGNORED, sample.names, naming)}
    likely = []
    for at, name in enumerate(sample.names):
        spelled = words(name)
        if at in passed or not _TIME_NAME.search(spelled) or _NOT_THE_EVENTS_TIME.search(spelled):
            continue
        if not plans.is_in_openrtb_object(parsed(name, naming.envelope)) and _are_times(sample.given(at)):
            likely.append(name)
    return likely


def _are_times(given: list[str]) -> bool:
    """With a time of day. The order of day and month is settled later, from the whole file."""
    readings = [FileTimes("UTC", None, day_first).column(given) for day_first in (True, False)]
    is_timed = any(":" in text or text.replace(".", "", 1).isdigit() for text in given)
    return is_timed and 2 * int(np.isfinite(np.fmax(*readings)).sum()) > len(given)


def check_signals(file: str, sample: Sample, found: plans.Plan, naming: Naming) -> None:
    """Raises if a column may hold refusals that would not be read."""
    unread = dict(found.unread)
    for key, at in found.chosen.items():
        if fields.field_of(key) == "consent" and "consent" not in naming.mapped:
            given = sample.given(at)
            if any(flag(text) is False and not text.isdigit() for text in given) or set(given) == {"0", "1"}:
                unread[at] = PERMISSION  # It says yes or no, and holds no TCF string.
    if unread:
        names = [sample.names[at].strip() for at in unread]
        mapping = " ".join(
            f"--column {field}={_typed(name)}" for field, name in zip(unread.values(), names, strict=True)
        )
        raise GeosimError(
            f"{file} may hold refusals that would not be read, in {_listed(names)}. Map each column to the privacy "
            f"signal that it is, perhaps {mapping}, or dismiss it with --column {IGNORED}=NAME."
        )


def check_printed_structs(file: str, sample: Sample, found: plans.Plan, naming: Naming) -> None:
    """Athena prints a struct as `{ifa=…, lmt=1}`, which cannot be read back: its text is not quoted."""
    ignored = choosing.mapped_positions(IGNORED, sample.names, naming)
    for at, name in enumerate(sample.names):
        first = next((text for text in sample.column(at) if text[:1] in ("{", "R")), "")
        if at not in ignored and not parsed(name).is_object and _PRINTED_STRUCT.fullmatch(first):
            is_read = at in found.chosen.values() or fields.plain(name) in ("device", "regs", *WRAPPERS)
            if is_read or resembled_signal(first):
                raise GeosimError(
                    f"The column {shown(name)} of {file} holds structs printed as text, which cannot be read; "
                    "export it as JSON or Parquet."
                )


def check_addresses(file: str, sample: Sample, found: plans.Plan) -> None:
    at = found.chosen.get("ip", next((at for path, at in found.request.items() if path[-1] == "ip"), None))
    given = [] if at is None else [text.removesuffix(".0") for text in sample.given(at)]
    if at is not None and all(map(str.isdecimal, given)) and any(int(text[:20]) >= _LEAST_ADDRESS for text in given):
        raise GeosimError(
            f"The column {shown(sample.names[at])} of {file} holds whole numbers. Export addresses as text, or give "
            f"--column place={_typed(sample.names[at])} to take the numbers as opaque places."
        )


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
        doubt = f"{_listed(rivals)} may be the device"
    elif may_be_buyer and (not _mostly(uuid_id, ids) or 2 * len(set(ids)) <= len(ids)):
        doubt = "it may be the buyer's or the ad's id"
    elif _mostly(_HANDSET.match, ids) or (name.plain == "device" and _mostly(_DEVICE_KIND.fullmatch, ids)):
        doubt = "it holds models or kinds of device"
    else:
        return
    raise GeosimError(
        f"The column {shown(sample.names[at])} of {file} was not taken for the device, as {doubt}. "
        f"Name the device's column with --column device_id=NAME.{uuid_hint(sample, others)}"
    )


def uuid_hint(sample: Sample, among: Iterable[int]) -> str:
    holders = [sample.names[at] for at in among if _mostly(uuid_id, sample.given(at))]
    return f" There are UUIDs in {_listed(holders)}." if holders else ""


def _is_named_like_an_id(name: str) -> bool:
    return bool(_DEVICE_NAME.search(words(name)) or _PERSON_NAME.search(words(name)))


def _is_rival(sample: Sample, other: int, chosen: int) -> bool:
    """Whether a column has a device's UUIDs where the chosen one has short codes, or tells more rows apart."""
    both = zip(map(canonical_device, sample.column(chosen)), map(canonical_device, sample.column(other)), strict=True)
    pairs = {(own, theirs) for own, theirs in both if own and theirs}
    are_short = _mostly(lambda text: len(text) < _LONG_ID, sample.given(chosen))
    if _DEVICE_NAME.search(words(sample.names[other])) and are_short and _mostly(uuid_id, sample.given(other)):
        return True
    own_ids, their_ids = ({pair[side] for pair in pairs} for side in (0, 1))
    return bool(pairs) and len(their_ids) >= 2 * len(own_ids) and not _mostly(uuid_id, list(own_ids))


def _mostly(holds: Callable[[str], object], texts: Sequence[str]) -> bool:
    return 2 * sum(bool(holds(text)) for text in texts) > len(texts)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(map(shown, names))


def _typed(name: str) -> str:
    """A name as it is typed in a command."""
    return "NAME" if not is_safe_to_show(name) else f"'{name.strip()}'" if " " in name.strip() else name.strip()

"""Decides from names alone whether they describe a bid request or a flat event, and which of them are read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.layers import WRAPPERS
from geosim.streams.wall.reading.naming import choosing, paths
from geosim.streams.wall.reading.naming.lookalikes import unread_signals
from geosim.streams.wall.reading.naming.names import IGNORED, Name, Naming, parsed
from geosim.streams.wall.reading.naming.paths import Path

SURE = 2
"""The most that `evidence` gives."""
_UNREAD_OBJECTS = ("imp", "item", "source", "dooh")
_ADDRESSES = {("device", "ip"), ("device", "ipv6")}
_IFA = ("device", "ifa")
_MAKE_IT_FLAT = (*fields.IDS, *fields.LOCATIONS, "count")
_BESIDE_A_REQUEST = ("ts", "exchange", "test", *fields.PRIVACY)
_ALWAYS_AN_OBJECT = ("regs",)


class Plan(NamedTuple):
    """Columns are given by their positions."""

    chosen: dict[str, int]
    """By `fields.key`. Of a bid request, only the fields that may stand beside it, such as its time."""
    request: dict[Path, int]
    """The columns to build a bid request from. A flat event has none."""
    unread: dict[int, str]
    """The columns that look like a privacy signal, each with the field that it resembles."""


def plan(names: Sequence[str], naming: Naming) -> Plan:
    """Raises GeosimError if the names are ambiguous."""
    described = [parsed(name, naming.envelope) for name in names]
    found = choosing.candidates(names, naming)
    in_openrtb = {at for at, name in enumerate(described) if is_in_openrtb_object(name)}
    if not _is_request(described, found, in_openrtb, naming):
        chosen = choosing.one_for_each_key(found, names, naming)
        return Plan(chosen, {}, unread_signals(names, chosen.values(), naming))

    mapped = {at for field in naming.mapped for at in choosing.mapped_positions(field, names, naming)}
    beside = {
        field: outside
        for field, some in found.items()
        if field in _BESIDE_A_REQUEST and (outside := [at for at in some if at in mapped or at not in in_openrtb])
    }
    chosen = choosing.one_for_each_key(beside, names, naming)
    ignored = set(choosing.mapped_positions(IGNORED, names, naming))
    request = {path: at for path, at in _request_columns(described) if at not in ignored}
    for key, at in chosen.items():
        if key != "date" and at not in request.values():
            request = _with_outer_value(request, _usual_path(fields.field_of(key)), at)
    return Plan(chosen, request, unread_signals(names, {*chosen.values(), *request.values(), *in_openrtb}, naming))


def evidence(names: Sequence[str], naming: Naming) -> int:
    """How surely some names are an event's: `SURE` for a request or a device's own id, 1 for an id such as `user`."""
    described = [parsed(name, naming.envelope) for name in names]
    if has_request_device(names, naming):
        return SURE
    found = choosing.candidates(names, naming)
    ids = [described[at] for field in fields.IDS for at in found.get(field, ())]
    if not ids or found.keys().isdisjoint(fields.LOCATIONS):
        return 0
    return 1 if all(name.plain in fields.VAGUE_IDS for name in ids) else SURE


def has_request_device(names: Sequence[str], naming: Naming) -> bool:
    return not _inner_paths([parsed(name, naming.envelope) for name in names]).isdisjoint({_IFA, *_ADDRESSES})


def _is_request(described: list[Name], found: choosing.Candidates, in_openrtb: set[int], naming: Naming) -> bool:
    outside = {field: [described[at] for at in some if at not in in_openrtb] for field, some in found.items()}
    if any(naming.mapped.get(field) and field in found for field in _MAKE_IT_FLAT):
        return False
    if any(name.plain in ("place", "count") for field in ("place", "count") for name in outside.get(field, ())):
        return False
    ids = [name for field in fields.IDS for name in outside.get(field, ())]
    is_located = any(outside.get(field) for field in fields.LOCATIONS)
    present = _inner_paths(described)
    if present & _ADDRESSES:
        return _IFA in present or all(name.plain in fields.VAGUE_IDS for name in ids)
    objects = {fields.plain(described[at].inner[0]) for at in in_openrtb}
    return not ids and not is_located and not objects.isdisjoint(("device", "user", "regs"))


def _inner_paths(described: list[Name]) -> set[Path]:
    """Of the columns within a request's objects, less the layers around it."""
    inside = [name for name in described if len(name.inner) > 1 and not name.beside_envelope]
    return {path for name in inside if (path := paths.path_of(name.inner))}


def is_in_openrtb_object(name: Name) -> bool:
    if name.beside_envelope or (len(name.inner) == 1 and not name.is_object):
        return False
    return bool(name.inner) and fields.plain(name.inner[0]) in (*paths.OBJECTS, *_UNREAD_OBJECTS)


def _request_columns(described: list[Name]) -> Iterator[tuple[Path, int]]:
    """An object that is given whole stands for all the columns within it."""
    known = [(paths.path_of(name.parts), at, name) for at, name in enumerate(described)]
    whole = {path for path, _, name in known if path and name.is_object and paths.may_hold_json(path)}
    # Of `device.ip` and `device.IP`, the one that is spelt as in OpenRTB comes last, and so is the one that is read.
    for path, at, name in sorted(known, key=lambda column: column[0] == column[2].parts):
        if path is None or (name.beside_envelope and path[0] != "regs"):
            continue
        if any(path[:size] in whole for size in range(1, len(path))):
            continue
        if path in whole:
            is_read = name.is_object
        else:  # A plain column, such as `user` or `ts`, is left to the fields of a flat event.
            is_read = path == _ALWAYS_AN_OBJECT or (len(path) > 1 and path[0] in (*paths.OBJECTS, *WRAPPERS))
        if is_read:
            yield path, at


def _usual_path(field: str) -> Path:
    return next((path for path in paths.signal_paths() if path[-1] == field), (field,))


def _with_outer_value(request: dict[Path, int], path: Path, at: int) -> dict[Path, int]:
    """If its place is taken, the request moves into a layer of its own, so that both values are read."""
    if any(other[0] == path[0] for other in request):
        request = {(WRAPPERS[0], *other): column for other, column in request.items()}
    return request | {path: at}

"""Chooses the columns that hold each field of a flat event."""

from collections.abc import Sequence

from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.naming.names import IGNORED, Name, Naming, parsed

Candidates = dict[str, list[int]]
"""The positions of the columns that may hold each field."""

_MAY_STAND_BESIDE_AN_ENVELOPE = ("ts", "exchange", *fields.PRIVACY)
_SEVERAL_ARE_READ = (*fields.PRIVACY, "country")


def choose(names: Sequence[str], naming: Naming) -> dict[str, int]:
    """The position of each column that is read, by its `fields.key`."""
    return one_for_each_key(candidates(names, naming), names, naming)


def mapped_positions(field: str, names: Sequence[str], naming: Naming) -> list[int]:
    """The columns that the user gave for a field; none unless all of them are there."""
    wanted = naming.mapped.get(field, "")
    if whole := _positions(names, wanted, naming):
        return whole if field == IGNORED else [fields.only(field, whole, names)]
    if "," not in wanted or field not in (IGNORED, *fields.IDS, *fields.PRIVACY):
        return []
    found = [_positions(names, one.strip(), naming) for one in wanted.split(",")]
    # A JSON event may leave out the ids and signals that it has no value for.
    return [at for some in found for at in some] if all(found) or not naming.by_position else []


def candidates(names: Sequence[str], naming: Naming) -> Candidates:
    """What the user mapped, and for other fields the columns that have the likeliest of their usual names."""
    mapped = {field: mapped_positions(field, names, naming) for field in naming.mapped}
    taken = {at for some in mapped.values() for at in some}
    usual: dict[str, dict[int, Name]] = {}
    for at, given in enumerate(names):
        name = parsed(given, naming.envelope)
        if name.field and not name.is_object and at not in taken and _may_hold(name, naming):
            usual.setdefault(name.field, {})[at] = name
    found = {field: _likeliest(field, named) for field, named in usual.items()}
    _drop_outranked(found, mapped, names, naming)
    for field, some in mapped.items():
        if some and field != IGNORED:
            found[field] = some + found.get(field, [])
    return found


def one_for_each_key(found: Candidates, names: Sequence[str], naming: Naming) -> dict[str, int]:
    """Raises if two columns could each be a field that takes only one."""
    chosen: dict[str, int] = {}
    for field, some in found.items():
        together = field in naming.mapped or (field == "device_id" and _are_platform_ids(some, names, naming))
        if together or field in _SEVERAL_ARE_READ:
            chosen |= {fields.key(field, number): at for number, at in enumerate(some)}
        else:
            chosen[field] = some[0] if field in fields.INCIDENTAL else fields.only(field, some, names)
    times = {fields.plain(name): at for at, name in enumerate(names)} if "ts" not in naming.mapped else {}
    if "date" in times and chosen.get("ts", -1) == times.get("time") and times["date"] not in chosen.values():
        chosen["date"] = times["date"]
    return chosen


def _positions(names: Sequence[str], wanted: str, naming: Naming) -> list[int]:
    if naming.by_position and wanted.isdecimal() and wanted not in names:
        return [int(wanted) - 1] if 0 < int(wanted) <= len(names) else []
    values = ["" if parsed(name).is_object and name != wanted else name for name in names]
    within = ["" if not name else ".".join(parsed(name, naming.envelope).inner) for name in values]
    return (fields.positions(values, wanted) or fields.positions(within, wanted)) if wanted else []


def _may_hold(name: Name, naming: Naming) -> bool:
    """A mapped column replaces the usual ones, except that it never hides a privacy signal."""
    if name.beside_envelope and name.field not in _MAY_STAND_BESIDE_AN_ENVELOPE:
        return False
    return name.field not in naming.mapped or (name.field in fields.PRIVACY and bool(naming.mapped[name.field]))


def _likeliest(field: str, named: dict[int, Name]) -> list[int]:
    if field in fields.PRIVACY:
        return list(named)

    def rank(at: int) -> tuple[bool, ...]:
        """Lower is likelier."""
        name = named[at]
        is_vague = name.plain in ("date", "location") or (field == "device_id" and not _is_platform_id(name))
        is_own = name.plain == fields.plain(field)
        return name.beside_envelope, len(name.inner) > 1, len(name.parts) > 1, not is_own, is_vague

    ranked = sorted(named, key=rank)
    return ranked if field == "country" else [at for at in ranked if rank(at) == rank(ranked[0])]


def _drop_outranked(found: Candidates, mapped: Candidates, names: Sequence[str], naming: Naming) -> None:
    """Takes out the usual columns that another field's column makes unlikely."""
    unlikely = ["ip", "ipv6"] if "place" in mapped else []
    if any(mapped.get(field) for field in fields.IDS):
        unlikely += fields.IDS
    if "adid" in found and "device_id" in found:
        # Beside only an IDFA, `adid` is Android's id. Otherwise it is more often an ad's, a buyer's or an SDK's own.
        is_androids = [names[at].strip().lower() for at in found["adid"]] == ["adid"]
        if not (is_androids and [parsed(names[at]).plain for at in found["device_id"]] == ["idfa"]):
            unlikely.append("adid")
    elif any(field in found for field in fields.HASHED_AND_COOKIE_IDS):
        unlikely.append("adid")
    # Beside another location, a bare `location` is more often a town's name than an id.
    is_bare = any(parsed(names[at], naming.envelope).plain == "location" for at in found.get("place", ()))
    if is_bare and sum(bool(found.get(field) or mapped.get(field)) for field in fields.LOCATIONS) > 1:
        unlikely.append("place")
    for field in unlikely:
        found.pop(field, None)


def _are_platform_ids(some: list[int], names: Sequence[str], naming: Naming) -> bool:
    """Such as `idfa` and `gaid`, of which each row fills one."""
    named = [parsed(names[at], naming.envelope) for at in some]
    return all(map(_is_platform_id, named)) and len({name.plain for name in named}) == len(named)


def _is_platform_id(name: Name) -> bool:
    return name.plain in fields.PLATFORM_IDS or fields.plain(name.inner[-1]) in fields.PLATFORM_IDS

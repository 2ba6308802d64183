"""Where a column stands in a bid request. All of it is derived from the structs in `openrtb`."""

from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar, get_args

import msgspec

from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.layers import WRAPPERS
from geosim.streams.wall.reading.openrtb import LocatedRequest, Request

T = TypeVar("T")
Path = tuple[str, ...]
"""Keys as OpenRTB spells them, such as (regs, ext, gpp). A number is a position in a list."""


class Member(NamedTuple):
    key: str
    struct: type[msgspec.Struct] | None
    """None if it holds no object that the schema describes."""
    is_raw: bool


@cache
def _members(struct: type[msgspec.Struct]) -> dict[str, Member]:
    """By plain name."""
    found = {}
    for field in msgspec.structs.fields(struct):
        inner = [one for one in get_args(field.type) if isinstance(one, type) and issubclass(one, msgspec.Struct)]
        member = Member(field.encode_name, inner[0] if inner else None, field.type is msgspec.Raw)
        found[fields.plain(member.key)] = member
    return found


OBJECTS = tuple(member.key for member in _members(Request).values() if member.struct and member.key not in WRAPPERS)
"""The objects of a request that the wall reads."""


@lru_cache(maxsize=8192)
def _walk(parts: tuple[str, ...], root: type[msgspec.Struct]) -> list[Member] | None:
    """The members that the parts lead through, up to the first that has none of its own."""
    struct: type[msgspec.Struct] | None = root
    passed = []
    for part in parts:
        if struct is None:
            break
        if (member := _members(struct).get(fields.plain(part))) is None:
            return None
        passed.append(member)
        struct = member.struct
    return passed or None


def path_of(parts: tuple[str, ...]) -> Path | None:
    """None for what the wall does not read."""
    passed = _walk(parts, LocatedRequest)
    return (passed and (*(member.key for member in passed), *(part.lower() for part in parts[len(passed) :]))) or None


def is_position(path: Path) -> bool:
    """Whether it is read only along with coordinates."""
    return _walk(path, Request) is None


def is_object(path: Path) -> bool:
    passed = _walk(path, LocatedRequest)
    return passed is not None and passed[-1].struct is not None


def may_hold_json(path: Path) -> bool:
    """Whether its value may be an object or a list of them."""
    passed = _walk(path, LocatedRequest)
    return passed is not None and (passed[-1].struct is not None or passed[-1].is_raw)


def signal_paths(path: Path = ()) -> list[Path]:
    """The privacy signals in the object at a path, the shallowest first. Further layers are left out."""
    passed = _walk(path, LocatedRequest)
    struct = LocatedRequest if not path else passed[-1].struct if passed else None
    found = []
    for member in _members(struct).values() if struct else ():
        if member.key in fields.PRIVACY:
            found.append((*path, member.key))
        elif member.key not in WRAPPERS:
            found += signal_paths((*path, member.key))
    return sorted(found, key=len)


def nested(values: dict[Path, T]) -> dict[str, Any]:
    """Values by path as objects within objects. One whose keys are all positions is a list."""
    children: dict[str, dict[Path, T]] = {}
    for path, value in values.items():
        children.setdefault(path[0], {})[path[1:]] = value
    tree: dict[str, Any] = {}
    for key, below in children.items():
        if () in below:
            tree[key] = below[()]
        else:
            inner = nested(below)
            tree[key] = list(inner.values()) if all(map(str.isdigit, inner)) else inner
    return tree

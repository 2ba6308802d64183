"""The name of a column or key. Nested values have dotted names, so a struct, an object and `a.b` are alike."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.layers import WRAPPERS

IGNORED = "ignore"
"""`--column ignore=NAME` maps a column to this, in place of a field."""
OBJECT = "."
"""A name that ends with this stands for a whole object, such as `regs.`, and not for a value."""

_SEPARATORS = re.compile(r"[./\[\]]|__")
_POSITION_OBJECTS = {"geo", "location", "position", "coords", "coordinates"}


class Naming(NamedTuple):
    """What the user says about names."""

    mapped: Mapping[str, str] = {}
    """The name of each field's column. Ids, privacy signals and `IGNORED` may have several, with commas between."""
    envelope: str | None = None
    """The key under which each event stands."""
    by_position: bool = False
    """Whether a mapped number, such as 2, is a column's position."""


class Name(NamedTuple):
    """For `payload.regs.coppa` under the envelope `payload`, `parts` is (request, regs, coppa)."""

    parts: tuple[str, ...]
    """The envelope is the layer `request` here."""
    inner: tuple[str, ...]
    """The parts that follow the layers around a request."""
    is_object: bool
    beside_envelope: bool
    field: str | None
    """The field of a flat event that it may stand for."""

    @property
    def plain(self) -> str:
        return fields.plain("".join(self.inner))


@lru_cache(maxsize=8192)
def parsed(name: str, envelope: str | None = None) -> Name:
    parts, is_object = split(name), name.endswith(OBJECT)
    wrapping = [fields.plain(part) for part in split(envelope)] if envelope else []
    is_wrapped = bool(wrapping) and [fields.plain(part) for part in parts[: len(wrapping)]] == wrapping
    if is_wrapped:
        parts = (WRAPPERS[0], *parts[len(wrapping) :])
    inner = parts
    while len(inner) > 1 and fields.plain(inner[0]) in WRAPPERS:
        inner = inner[1:]
    return Name(parts, inner, is_object, bool(wrapping) and not is_wrapped, _field(inner))


def split(name: str) -> tuple[str, ...]:
    """Tools that flatten objects write `a.b`, `a/b`, `a__b` and `a[0]`."""
    return tuple(part for part in _SEPARATORS.split(name.strip()) if part)


def _field(parts: tuple[str, ...]) -> str | None:
    """A privacy signal counts at any depth. Other fields are known by their whole name, or by the object around."""
    if whole := fields.field_named("".join(parts)):
        return whole
    keys = [fields.plain(part) for part in parts if not part.isdigit()]
    field = fields.field_named(keys[-1]) if keys else None
    if field is None or field in fields.PRIVACY:
        return field
    parent = keys[-2] if len(keys) > 1 else ""
    if field in fields.POSITION:
        return field if parent in _POSITION_OBJECTS and keys[0] != "user" else None  # `user.geo` is a home.
    return field if keys[:-1] == ["device"] and keys[-1] in fields.PLATFORM_IDS else None

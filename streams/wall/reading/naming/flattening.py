"""A JSON event's values by their dotted names."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from geosim.streams.wall.reading import fields, framing
from geosim.streams.wall.reading.layers import WRAPPERS
from geosim.streams.wall.reading.naming import paths
from geosim.streams.wall.reading.naming.lookalikes import resembled_signal
from geosim.streams.wall.reading.naming.names import OBJECT, Naming, parsed, split

_DEEPEST = 8
_LONGEST_NAME = 256
_decode = msgspec.json.Decoder(float_hook=float).decode


def json_in(value: object) -> Any:
    """The object or list that a value holds as JSON text, or else the value."""
    if type(value) is not str or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        return value if framing.too_deep(value.encode()) else _decode(value)
    except (ValueError, RecursionError):
        return value


class Flattener:
    """`{"regs": {"coppa": 1}}` gives `regs.coppa`, and `regs.` for the whole of that OpenRTB object."""

    def __init__(self, naming: Naming, every_name: bool = False) -> None:
        """Without `every_name`, names that can have no meaning are left out, so that events share few plans."""
        self._naming, self._every_name = naming, every_name
        wanted = [name for names in naming.mapped.values() for name in (names, *names.split(",")) if name]
        self._mapped = {fields.plain(name) for name in wanted}
        self._describe: Callable[[str, str], tuple[str, bool, bool]] = lru_cache(maxsize=8192)(self._described)

    def flatten(self, event: dict[str, Any]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        self._add(values, event, "", _DEEPEST)
        return values

    def _add(self, values: dict[str, Any], members: dict[str, Any], prefix: str, levels: int) -> None:
        for key, value in members.items():
            if len(key) > _LONGEST_NAME:
                continue
            name, matters, is_openrtb = self._describe(prefix, key)
            if type(value) is str and value[:1] == "{":
                value = json_in(value)
            if is_openrtb and value is not None:
                values[name + OBJECT] = value
            if type(value) is dict and levels:
                self._add(values, value, name + ".", levels - 1)
                if key in fields.FIELDS and key not in fields.INCIDENTAL and not prefix:
                    values[name] = value  # It makes the event malformed, unless another name is mapped.
            elif matters:
                values[name] = value

    def _described(self, prefix: str, key: str) -> tuple[str, bool, bool]:
        """A key's dotted name, whether its value may be read, and whether it is one of a request's objects."""
        given = prefix + key.rstrip(OBJECT)
        name = parsed(given, self._naming.envelope)
        is_mapped = name.plain in self._mapped or fields.plain(given) in self._mapped
        path = paths.path_of(name.parts)
        is_dotted = path is not None and len(split(key)) > 1
        is_openrtb = path is not None and len(name.inner) == 1 and path[-1] in paths.OBJECTS
        is_in_layer = path is not None and len(name.inner) == 1 and path[-1] not in (*WRAPPERS, *paths.OBJECTS)
        matters = bool(name.field or is_mapped or is_dotted or is_in_layer or resembled_signal(given))
        return given, matters or self._every_name, is_openrtb

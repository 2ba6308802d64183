"""Rewrites wrapped bid requests as plain ones, without decoding their objects, so that the scanner can read them.

`{"timestamp": 1, "payload": {"device": {…}}}` becomes `{"request": {"device": {…}}, "ts": 1}`. The plan is the one that
`NamedEvents` would follow, which is several times slower and takes every record that is left over here.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields, framing
from geosim.streams.wall.reading.naming import choosing, paths, plans
from geosim.streams.wall.reading.naming.names import IGNORED, OBJECT, Naming, parsed, split

_DEEPEST = 4
_LONGEST_KEYS = 2048
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_text = msgspec.json.Decoder(str).decode


class _Level(NamedTuple):
    """One object's keys."""

    names: tuple[str, ...]
    others: list[int]
    """The positions of those that are not OpenRTB's objects, and so may hold further keys that matter."""


class _Template(NamedTuple):
    text: bytes
    positions: list[int]
    """Of the values for its placeholders."""


class Relabeller:
    def __init__(self, naming: Naming, constants: Mapping[str, Any]) -> None:
        self._naming = naming
        self._constants = tuple(constants), [msgspec.json.encode(value) for value in constants.values()]
        self._level = lru_cache(maxsize=1024)(self._new_level)
        self._template = lru_cache(maxsize=1024)(self._new_template)

    def plain_requests(self, records: Sequence[bytes]) -> list[bytes]:
        """An empty text for each record that is left over."""
        too_large = set(framing.maybe_over_a_limit(records))
        return [b"" if at in too_large else self._plain_request(record) for at, record in enumerate(records)]

    def _plain_request(self, record: bytes) -> bytes:
        levels, values = [self._constants[0]], list[Any](self._constants[1])
        try:
            self._add(record, "", levels, values, _DEEPEST)
        except (ValueError, RecursionError):
            return b""
        template = self._template(tuple(levels))
        return template.text % tuple(map(values.__getitem__, template.positions)) if template else b""

    def _add(self, text: Any, prefix: str, levels: list[tuple[str, ...]], values: list[Any], depth: int) -> None:
        members = _members(text)
        names, others = self._level(prefix, tuple(members))
        own = list(members.values())
        levels.append(names)
        values += own
        for at in others:
            start = memoryview(own[at])[:2].tobytes()
            if start.startswith((b"{", b'"{')):
                if not depth:
                    raise ValueError("too deep")
                inner = own[at] if start.startswith(b"{") else _text(own[at])
                self._add(inner, f"{names[at]}.", levels, values, depth - 1)

    def _new_level(self, prefix: str, keys: tuple[str, ...]) -> _Level:
        if sum(map(len, keys)) > _LONGEST_KEYS or any(len(split(key)) != 1 for key in keys):
            raise ValueError("unusual keys")
        is_whole = [plans.is_in_openrtb_object(parsed(prefix + key + OBJECT, self._naming.envelope)) for key in keys]
        names = tuple(prefix + key + OBJECT * whole for key, whole in zip(keys, is_whole, strict=True))
        return _Level(names, [at for at, whole in enumerate(is_whole) if not whole])

    def _new_template(self, levels: tuple[tuple[str, ...], ...]) -> _Template | None:
        """None unless the names alone show a request, whatever its objects hold, and nothing that is unread."""
        names, naming = [name for level in levels for name in level], self._naming
        devices = [name for name in names if name.endswith(OBJECT) and fields.plain(split(name)[-1]) == "device"]
        try:
            found = plans.plan([*names, *(f"{name}ifa" for name in devices)], naming)
            mapped = [field for field, wanted in naming.mapped.items() if wanted and field != IGNORED]
            is_all_mapped = all(choosing.mapped_positions(field, names, naming) for field in mapped)
        except GeosimError:
            return None
        if not found.request or found.unread or "date" in found.chosen or not is_all_mapped:
            return None
        tree = paths.nested({path: msgspec.Raw(b"%b") for path in found.request})
        return _Template(msgspec.json.encode(tree), _leaves(paths.nested(found.request)))


def _leaves(node: Any) -> list[int]:
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else None
    return [node] if children is None else [leaf for child in children for leaf in _leaves(child)]

"""Reads JSON events by their names: flat ones, and bid requests that are not laid out as OpenRTB says."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.layers import WRAPPERS
from geosim.streams.wall.reading.naming import paths
from geosim.streams.wall.reading.naming.flattening import Flattener, json_in
from geosim.streams.wall.reading.naming.lookalikes import may_refuse
from geosim.streams.wall.reading.naming.names import OBJECT, Naming, parsed, split
from geosim.streams.wall.reading.naming.plans import Plan, plan
from geosim.streams.wall.rules import limits

Object = dict[str, Any]

_BARS_THE_EVENT = "dnt"
_LONGEST_CACHED = 4096


class Rebuilt(Object):
    """A bid request with each of its values where OpenRTB puts it."""


class NamedEvents:
    def __init__(self, naming: Naming, constants: Mapping[str, Any] | None = None, reads_all: bool = False) -> None:
        """`constants` are keys that every event has. With `reads_all`, even a plain request is read by name."""
        self.naming = naming
        self.reads_all = reads_all or naming.envelope is not None
        self.barring_names: set[str] = set()
        """The unread keys that have barred an event."""
        self.constants = dict(constants or {})
        self._flattener = Flattener(naming)
        self._cached_plan = lru_cache(maxsize=1024)(self._plan)

    def split(self, record: Object) -> Iterator[Object]:
        """An envelope that holds a list stands for one envelope around each of its elements."""
        key = self.naming.envelope
        elements = json_in(record.get(key)) if key else None
        if key and type(elements) is list and len(elements) <= limits.RECORD_EVENTS:
            yield from (record | {key: element} for element in elements)
        else:
            yield record

    def values(self, event: Object) -> tuple[Object, Plan]:
        """An event's values by dotted name, and how they are read. Raises GeosimError if that is ambiguous."""
        values = self._flattener.flatten(event)
        if self.constants:
            values = self.constants | values
        names = tuple(values)
        return values, (self._cached_plan if sum(map(len, names)) < _LONGEST_CACHED else self._plan)(names)

    def read(self, event: Object) -> Object | None:
        """A flat event by `fields.key`, or a `Rebuilt` request. None if it is to be decoded as it was sent."""
        values, found = self.values(event)
        given = list(values.values())
        barring = [at for at, field in found.unread.items() if may_refuse(field, given[at])]
        if barring and len(self.barring_names) < limits.ID_CHARS:
            self.barring_names.update(map(list(values).__getitem__, barring))
        if found.request:
            if not barring and is_as_sent(list(values), found) and not _has_json_text(event):
                return None
            request = paths.nested({path: given[at] for path, at in found.request.items()})
            return Rebuilt({_BARS_THE_EVENT: 1, WRAPPERS[0]: request} if barring else request)
        if not self._is_flat(list(values), found):
            return None
        flat = {key: given[at] for key, at in found.chosen.items()}
        return flat | {fields.key(_BARS_THE_EVENT, len(flat)): 1} if barring else flat

    def _plan(self, names: tuple[str, ...]) -> Plan:
        is_wrapped = any(not parsed(name, self.naming.envelope).beside_envelope for name in names)
        return plan(names, self.naming if is_wrapped else self.naming._replace(envelope=None))

    def _is_flat(self, names: list[str], found: Plan) -> bool:
        """`device` and `user` are OpenRTB's names too, so alone they do not make an event flat."""
        return any(
            field in (*fields.LOCATIONS, "city")
            or (field in fields.IDS and (names[at] not in paths.OBJECTS or field in self.naming.mapped))
            for field, at in found.chosen.items()
        )


def is_as_sent(names: list[str], found: Plan) -> bool:
    """Whether the decoder of plain requests finds all of a request's values where they stand."""
    return "date" not in found.chosen and all(
        split(names[at]) == path and (names[at].endswith(OBJECT) or set(path[:-1]) <= set(WRAPPERS))
        for path, at in found.request.items()
    )


def _has_json_text(event: Object) -> bool:
    return any(json_in(event[key]) is not event[key] for key in event.keys() & {*paths.OBJECTS, *WRAPPERS})

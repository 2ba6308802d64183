"""All of a table's columns by name: those stored, those within cells of JSON text, and constants."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from geosim.streams.files.inspection.sample import Sample
from geosim.streams.files.layout import Layout
from geosim.streams.files.tables import cells
from geosim.streams.files.tables.arrays import text_array, text_scalar
from geosim.streams.files.tables.rows import Block, Rows
from geosim.streams.wall.columns.values import is_null
from geosim.streams.wall.reading.naming import paths
from geosim.streams.wall.reading.naming.flattening import Flattener
from geosim.streams.wall.reading.naming.names import OBJECT, Naming, split

_OBJECTS_PEEKED = 30


class Columns:
    """A column `regs` of JSON text becomes the whole object `regs.`, and adds columns such as `regs.coppa`."""

    def __init__(self, rows: Rows, layout: Layout) -> None:
        self._rows = rows
        self._peek = cache(rows.peek)
        self._flattener = Flattener(Naming(), every_name=True)
        self.names = list(rows.names)
        self._holders: dict[int, int] = {}
        """For each column within JSON text, the stored one that holds it."""
        for at, name in enumerate(rows.names):
            if (inner := self._names_within(at, layout)) is not None:
                self.names[at] = name + OBJECT
                self._holders |= dict.fromkeys(range(len(self.names), len(self.names) + len(inner)), at)
                self.names += inner
        constants = layout.constants_beside(self.names)
        self._constants = dict(enumerate(constants.values(), len(self.names)))
        self.names += constants
        self.sample = Sample(self.names, cache(self._peeked))

    def read(self, wanted: Mapping[str, int], whole: bool) -> Iterator[Block]:
        stored = {key: self._holders.get(at, at) for key, at in wanted.items() if at not in self._constants}
        for block in self._rows.read(stored or {"": 0}, whole):
            flattened: dict[int, list[dict[str, Any] | None]] = {}
            for key, at in wanted.items():
                if at in self._constants:
                    block.columns[key] = pa.repeat(text_scalar(self._constants[at] or ""), len(block.lines))
                elif (holder := self._holders.get(at)) is not None:
                    if holder not in flattened:
                        flattened[holder] = self._flattened(holder, cells.texts(block.columns[key]))
                        block.malformed |= np.array([values is None for values in flattened[holder]], bool)
                    block.columns[key] = cells.with_nulls(text_array(self._texts(at, flattened[holder])))
            yield block

    def _peeked(self, at: int) -> Sequence[str]:
        if at in self._constants:
            return [self._constants[at] or ""] * len(self._peek(0))
        if (holder := self._holders.get(at)) is not None:
            return self._texts(at, self._flattened(holder, self._peek(holder)))
        return self._peek(at)

    def _names_within(self, at: int, layout: Layout) -> list[str] | None:
        """None if the column holds no objects. A signal or a mapped name counts even if the first rows lack it."""
        name = self._rows.names[at].strip()
        given = [text for text in self._peek(at) if text and not is_null(text)][:_OBJECTS_PEEKED]
        path = paths.path_of(split(name))
        if given:
            if not any(text.lstrip().startswith("{") and type(cells.object_in(text)) is dict for text in given):
                return None
        elif path is None or path[-1] not in ("regs", "ext"):
            return None
        seen = [inner for values in self._flattened(at, given) for inner in values or ()]
        signals = [".".join((name, *signal[len(path) :])) for signal in paths.signal_paths(path)] if path else []
        mapped = [one for names in layout.mapped.values() for one in names.split(",") if one.startswith(f"{name}.")]
        return [inner for inner in dict.fromkeys(seen + signals + mapped) if not inner.endswith(OBJECT)]

    def _flattened(self, holder: int, texts: Sequence[str]) -> list[dict[str, Any] | None]:
        """None for a cell that is neither an object nor empty."""
        name = self._rows.names[holder].strip()
        flattened: list[dict[str, Any] | None] = []
        for text in texts:
            value = cells.object_in(text)
            flattened.append(self._flattener.flatten({name: value}) if type(value) is dict else None)
            if flattened[-1] is None and is_null(text):
                flattened[-1] = {}
        return flattened

    def _texts(self, at: int, flattened: list[dict[str, Any] | None]) -> list[str]:
        found = (values.get(self.names[at]) if values else None for values in flattened)
        return ["" if value is None else cells.text_of(value) for value in found]

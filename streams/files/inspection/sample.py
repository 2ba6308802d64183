"""The first rows of a file, and how its names are shown in a message."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from geosim.streams.wall.columns.values import is_null
from geosim.streams.wall.reading.naming.names import parsed, split
from geosim.streams.wall.rules.verdicts import is_name

_COLUMNS_LISTED = 30


class Sample(NamedTuple):
    """The first rows of a table, or the first JSON events of one shape."""

    names: Sequence[str]
    column: Callable[[int], Sequence[str]]
    """The values at a position as text, with "" for none."""

    def given(self, at: int) -> list[str]:
        return [text.strip() for text in self.column(at) if not is_null(text)]


def mostly(holds: Callable[[str], object], texts: Sequence[str]) -> bool:
    return 2 * sum(bool(holds(text)) for text in texts) > len(texts)


def shown(name: str) -> str:
    """A name in quotes. Where a header is data after all, its cells are raw values, and are not shown."""
    return repr(name.strip()) if is_safe_to_show(name) else "one with no plain name"


def is_safe_to_show(name: str) -> bool:
    bare = re.sub(r"[@$#{}()/\[\]]", ".", name.strip().lower())
    return bool(bare) and all(map(is_name, (bare[:40], *split(bare))))


def all_shown(names: Sequence[str]) -> str:
    return " and ".join(map(shown, names))


def as_typed(name: str) -> str:
    """A name as it is typed in a command."""
    return "NAME" if not is_safe_to_show(name) else f"'{name.strip()}'" if " " in name.strip() else name.strip()


def column_list(names: Sequence[str]) -> str:
    plain = [name.strip() for name in names if is_safe_to_show(name) and not parsed(name).is_object]
    return f" Its columns include: {', '.join(plain[:_COLUMNS_LISTED])}." if plain else ""

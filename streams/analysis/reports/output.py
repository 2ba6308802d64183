"""Tables for people and JSON for programs."""

import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec


def json_lines(values: Iterable[object]) -> None:
    encode = msgspec.json.Encoder().encode
    sys.stdout.buffer.writelines(encode(value) + b"\n" for value in values)


def say(text: str = "", *, err: bool = False) -> None:
    """Users' text may hold control characters, which a terminal would obey."""
    print("".join(letter if letter.isprintable() else "?" for letter in text), file=sys.stderr if err else sys.stdout)


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Columns of numbers are set to the right."""
    rows = list(rows)
    cells = [*([header] if header else []), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(widths))]
    for line in cells:
        padded = (c.rjust(w) if right else c.ljust(w) for c, w, right in zip(line, widths, numeric, strict=True))
        say("  ".join(padded).rstrip())


def time_text(ms: int | None) -> str:
    """In UTC, to the minute."""
    return "undated" if ms is None else f"{datetime.fromtimestamp(ms / 1000, UTC):%Y-%m-%d %H:%M}"


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)

"""Rows of CSV and its relatives, each with the line it starts on."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise

from geosim.streams.files.inspection.sample import is_safe_to_show
from geosim.streams.files.layout import Layout
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules import limits

SEPARATORS = ",\t;|"
_RARE_SEPARATORS = "\x01^~\xfe\x1f "
"""Hive writes the first of these by default."""
TITLE_LINES = 50
_CELL_LINES = 200
"""The most lines that one quoted cell may run over."""

Row = tuple[int, list[str] | None]
"""The index of a row's first line, and its cells; None if they cannot be read."""


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    """0 if there is none, and the columns go by their positions."""
    separator: str
    names: list[str]


def text_lines(block: bytes) -> list[str]:
    """Bytes that are not UTF-8 become U+FFFD, so they matter only in a cell that is read."""
    return block.decode(errors="replace").removesuffix("\n").split("\n")


def cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line.rstrip("\r")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def find_header(name: str, block: bytes, layout: Layout) -> Header:
    """The first line that names all that the layout needs, or else the nearest to one. Titles come above."""
    lines = [line.decode(errors="replace") for line in block.split(b"\n", TITLE_LINES)[:TITLE_LINES]]
    best, most = None, 0
    for header in _possible_headers(lines):
        if layout.is_header(known := layout.known(header.names)):
            return header
        if len(known) > most:
            best, most = header, len(known)
    if not best and (rare := next(_headers_with_rare_separators(lines, layout), None)):
        return rare
    if best is None and b"\0" in block[:1000]:
        raise GeosimError(f"{name} is not JSON, Parquet or UTF-8 text in columns.")
    first = _first_row(lines)
    is_header = _are_names(first.names)
    is_numbered = any(wanted.replace(",", "").isdecimal() for wanted in layout.mapped.values())
    if is_numbered and first.names == [str(at) for at in range(len(first.names))]:
        return first  # pandas names unnamed columns so.
    has_no_header = is_numbered and not (is_header and (best or not re.search(r"\d", "".join(first.names))))
    if has_no_header or any(cell.startswith('{"') and cell.endswith("}") for cell in first.names):
        return Header(0, first.separator, [str(at + 1) for at in range(len(first.names))])
    if best or is_header:
        return best or first
    if re.search(r'\{\s*\\?"', lines[first.line - 1]):
        raise GeosimError(f"{name} has other text or quotes around the JSON on its lines; cut that off.")
    raise GeosimError(f"{name} has no header line that names its columns, such as {layout.EXAMPLE}.")


def has_backslash_escapes(block: bytes, header: Header) -> bool:
    """Whether a quote within a cell is written with a backslash before it, as Spark does, and not doubled."""
    suspects = (
        [match[0] for match in islice(re.finditer(rb'(?m)^.*\\".*', block), TITLE_LINES)] if b'\\"' in block else []
    )

    def fits(line: bytes) -> bool:
        with suppress(csv.Error):
            row = next(csv.reader(text_lines(line), delimiter=header.separator, strict=True))
            return len(row) == len(header.names)
        return False

    return sum(fits(with_doubled_quotes(line)) for line in suspects) > sum(map(fits, suspects))


def with_doubled_quotes(block: bytes) -> bytes:
    """Backslash escapes as standard CSV."""
    return b"\\".join(part.replace(b'\\"', b'""') for part in block.split(b"\\\\"))


def _possible_headers(lines: list[str]) -> Iterator[Header]:
    """A line that holds an object is a row, however many of its keys are names of fields."""
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS if not re.search(r"\{.*:", line) else ():
            yield Header(number, separator, cells(line, separator))


def _headers_with_rare_separators(lines: list[str], layout: Layout) -> Iterator[Header]:
    """Titles have spaces too, so such a header must name a field and be as wide as the next line."""
    for number, (line, following) in enumerate(pairwise(lines), 1):
        for separator in _RARE_SEPARATORS:
            names = cells(line, separator)
            if 1 < len(names) == len(cells(following, separator)) and _are_names(names) and layout.known(names):
                yield Header(number, separator, names)


def _are_names(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return bool(filled) and all(is_safe_to_show(cell) and not re.match(r"\W*\d", cell) for cell in filled)


def _first_row(lines: list[str]) -> Header:
    """The first line that is not empty, cut at the first separator that cuts most lines alike."""
    number, line = next(((number, line) for number, line in enumerate(lines, 1) if line.strip()), (1, ""))
    filled = [other for other in lines if other.strip()]
    for separator in "\t\x01^\xfe\x1f|;,~ ":
        width = len(names := cells(line, separator))
        if width > 1 and 2 * sum(len(cells(other, separator)) == width for other in filled) >= len(filled):
            return Header(number, separator, names)
    return Header(number, ",", cells(line, ",") or [""])


def rows(lines: Sequence[str], separator: str, width: int | None, last: bool) -> tuple[list[Row], int]:
    """The rows that are not empty, and how many lines they took.

    A quote joins lines only if the result is a well-formed row, so a stray one costs its own line alone.
    Unless these are the `last` lines, it stops before a row that may go on in the next ones.
    """
    found: list[Row] = []
    at = 0
    while at < len(lines):
        line, taken = lines[at].rstrip("\r"), 1
        row = None
        if len(line) > limits.EVENT_BYTES:
            pass
        elif '"' not in line:
            row = line.split(separator)
        elif not _leaves_quote_open(line, separator):
            row = list(map(_unwrapped, cells(line, separator))) or None
        else:
            rest = (text.rstrip("\r") + "\n" for text in lines[at : at + _CELL_LINES])
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                joined = next(reader)
                if width in (None, len(joined)):
                    row, taken = joined, reader.line_num
            except csv.Error:
                if not last and at + reader.line_num == len(lines):
                    break
        if row is None or "".join(row).strip(" \t\x1a\xa0"):
            found.append((at, row))
        at += taken
    return found, at


def _leaves_quote_open(line: str, separator: str) -> bool:
    reader = csv.reader([line, ""], delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        next(reader)
    return reader.line_num > 1


def _unwrapped(cell: str) -> str:
    """A cell less the `="…"` that exports add so that spreadsheets keep leading zeros."""
    return match[1] if cell.startswith("=") and (match := re.fullmatch(r'="(.*)"', cell)) else cell

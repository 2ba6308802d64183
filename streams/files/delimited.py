"""Rows of CSV and its relatives, each with the line it starts on."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from geosim.streams.files.layout import Layout
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules import limits

SEPARATORS = ",\t;|"
TITLE_LINES = 50
_CELL_LINES = 200
"""The most lines that one quoted cell may run over."""

Row = tuple[int, list[str] | None]
"""The index of a row's first line, and its cells; None if they cannot be read."""


@dataclass(frozen=True, slots=True)
class Header:
    line: int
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
    best, most = None, 0
    for number, line in enumerate(block.split(b"\n", TITLE_LINES)[:TITLE_LINES], 1):
        for separator in SEPARATORS:
            names = cells(line.decode(errors="replace"), separator)
            if layout.is_header(known := layout.known(names)):
                return Header(number, separator, names)
            if len(known) > most:
                best, most = Header(number, separator, names), len(known)
    if best is None:
        if b"\0" in block[:1000]:
            raise GeosimError(f"{name} is not JSON, Parquet or UTF-8 text in columns.")
        raise GeosimError(f"{name} has no header line that names its columns, such as {layout.EXAMPLE}.")
    return best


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

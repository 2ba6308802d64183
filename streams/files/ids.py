"""Seed and erasure lists as people save them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from geosim.streams.files import delimited
from geosim.streams.files.content import Content
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields
from geosim.streams.wall.rules.ids import canonical_device

_HEADINGS = {"id", "ids", "seed", "seeds", "seedid", "identifier", "uuid"}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SOME_ID = re.compile(r"[A-Za-z_-]+( ?[_ -](?i:ids?)|(?<=[a-z])I[Dd]s?)")
_WORD = re.compile(r"[^\d:]+:?\s*")
_COMMENT = re.compile(r"\s*(#+(\s|$)|(sep=.|```\w*)\s*$)")

Entries = list[tuple[int, str]]
Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True, slots=True)
class IdList:
    ids: list[str]
    """Canonical, distinct and in order."""
    read: int
    """Entries, whether kept, repeated or invalid. Headings and empty lines are none."""
    duplicates: int
    invalid_lines: list[int]


def read_ids(path: str | Path, upload: bytes | None = None) -> IdList:
    content = Content(path, upload)
    data = b"".join(content.lines())
    if b"\0" in data[:4] or data.startswith(b"PAR1"):
        raise GeosimError(f"{content.name} is not UTF-8 text; save the ids as CSV, or one a line.")
    entries = _json(data) or _column(content.name, delimited.text_lines(data))
    found = [(line, canonical_device(text)) for line, text in entries]
    usable = [device for _, device in found if device]
    ids = list(dict.fromkeys(usable))
    return IdList(ids, len(found), len(usable) - len(ids), [line for line, device in found if not device])


def _json(data: bytes) -> Entries:
    """A JSON array of ids, or objects with a device field, numbered as elements."""
    if not re.match(rb'\s*(\[\s*["\d{]|\{\s*")', data):
        return []
    try:
        values = msgspec.json.Decoder().decode_lines(data)
    except (ValueError, RecursionError):
        raise GeosimError("The list of ids starts as JSON but is not valid JSON.") from None
    entries = []
    for value in values[0] if len(values) == 1 and isinstance(values[0], list) else values:
        if isinstance(value, dict):
            at = _named(list(value))
            value = None if at is None else list(value.values())[at]
        entries.append(str(value) if type(value) in (str, int) else "")
    return list(enumerate(entries, 1))


def _column(name: str, lines: list[str]) -> Entries:
    """A line that only may be a title is an invalid entry, so that the receipt shows every guess."""
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    top = lines[: delimited.TITLE_LINES]
    separator = max(delimited.SEPARATORS, key=lambda mark: sum(mark in line for line in top))
    rows = _rows(lines, separator)
    for at, (header_line, header) in enumerate(rows[: delimited.TITLE_LINES]):
        if any(map(_is_uuid, header)):
            break
        if any(cell.strip().isdigit() for cell in header) or (column := _named(header)) is None:
            continue
        if len(header) == 1 and separator == "|":  # then a bar is part of an id, as in auth0|123
            rows = _rows(lines, ",")
        body = [(line, cells) for line, cells in rows if line > header_line and cells != header]
        if not _device_columns(header) and (uuids := _uuid_columns(body[:100])) and column not in uuids:
            raise _several_columns(name)
        above = [(line, "") for line, text in _cells(rows[:at], column) if _is_id(text) and not _is_phrase(text)]
        fitting = [(line, [] if "".join(cells[len(header) :]).strip() else cells) for line, cells in body]
        return above + _less_margins(_cells(fitting, column), _is_phrase)
    return _unnamed(name, rows)


def _rows(lines: list[str], separator: str) -> Rows:
    return [(at + 1, row or []) for at, row in delimited.rows(lines, separator, None, last=True)[0]]


def _cells(rows: Rows, column: int) -> Entries:
    """A row that starts with # may have been commented out, so it is invalid."""
    return [(line, row[column] if column < len(row) and row[0].lstrip()[:1] != "#" else "") for line, row in rows]


def _named(names: list[str]) -> int | None:
    """Which heading is the ids'."""
    # An unfilled macro, such as {{idfa}}, is an invalid entry and no heading.
    names = ["" if re.match(r"\s*([{\[<%$#@]|__)", name) else name for name in names]
    if len(names) == 1 and _SOME_ID.fullmatch(names[0].strip()):
        return 0
    found = _device_columns(names) or [at for at, name in enumerate(names) if fields.plain(name) in _HEADINGS]
    if len(found) > 1:
        listed = " and ".join(repr(names[at].strip()) for at in found)
        raise GeosimError(f"The columns {listed} could each hold the ids; call the right one device_id.")
    return found[0] if found else None


def _device_columns(names: list[str]) -> list[int]:
    """The headings that name a device, also in the plural."""
    singular = [re.sub(r"(?i)s\s*$", "", name) for name in names]
    usual = [at for at, name in enumerate(singular) if fields.field_named(name) == "device_id"]
    return [at for at in usual if fields.plain(singular[at]) == "deviceid"] or usual


def _unnamed(name: str, rows: Rows) -> Entries:
    """With no known heading: the only column, or the only one of UUIDs, or UUIDs side by side on a line."""
    columns = {at for _, row in rows for at, cell in enumerate(row) if cell.strip()}
    if len(columns) > 1:
        uuids = _uuid_columns(rows)
        if len(rows) == 1 and uuids == columns:
            return [(rows[0][0], cell) for cell in rows[0][1] if cell.strip()]
        if len(uuids) != 1:
            raise _several_columns(name)
        columns = uuids
    entries = _less_margins(_cells(rows, min(columns, default=0)), _is_phrase)
    ids = [text for _, text in entries[:100] if _is_id(text) and not _is_word(text)]
    # Among opaque ids, a lone word is as likely an id as a heading.
    alike = all(map(_is_uuid, ids)) or all(text.strip().isdigit() for text in ids)
    return _less_margins(entries, _is_word) if alike else entries


def _less_margins(entries: Entries, is_prose: Callable[[str], bool]) -> Entries:
    """Prose above and below ids that are not like it is a title or a footer, and becomes invalid."""
    prose = [is_prose(text) for _, text in entries]
    first, last = (
        next((at for at in order if not prose[at] and _is_id(entries[at][1])), None)
        for order in (range(len(entries)), reversed(range(len(entries))))
    )
    if first is None or last is None or any(prose[first:last]):
        return entries
    return [(line, "" if odd else text) for (line, text), odd in zip(entries, prose, strict=True)]


def _several_columns(name: str) -> GeosimError:
    return GeosimError(f"{name} has several columns; add a header that calls the ids' column device_id.")


def _uuid_columns(rows: Rows) -> set[int]:
    found: set[int] = set()
    for _, row in rows:
        found.update([at for at, cell in enumerate(row) if at not in found and len(cell) >= 32 and _is_uuid(cell)])
    return found


def _is_id(text: str) -> bool:
    return canonical_device(text) is not None


def _is_phrase(text: str) -> bool:
    return " " in text.strip()


def _is_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and _is_id(text) and not _is_uuid(text)


def _is_uuid(text: str) -> bool:
    return bool(_UUID.fullmatch(canonical_device(text) or ""))

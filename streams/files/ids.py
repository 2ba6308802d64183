"""Seed and erasure lists as people save them."""

import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from streams.errors import GeosimError
from streams.files import delimited
from streams.files.content import Content
from streams.wall import fields
from streams.wall.ids import canonical_device

_HEADINGS = {"id", "ids", "seed", "seeds", "seedid", "identifier", "uuid"}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

Entries = list[tuple[int, str]]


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
    lines = ["" if re.match(r"\s*(#(?!N/A|[A-Z/0]+[!?])|sep=.\s*$)", line) else line for line in lines]
    top = lines[: delimited.TITLE_LINES]
    separator = max(delimited.SEPARATORS, key=lambda mark: sum(mark in line for line in top))
    rows = [(at + 1, row or []) for at, row in delimited.rows(lines, separator, None, last=True)[0]]
    for at, (_, row) in enumerate(rows[: delimited.TITLE_LINES]):
        if any(map(_is_uuid, row)):
            break
        if (column := _named(row)) is not None:
            body = [(line, cells) for line, cells in rows[at + 1 :] if cells != row]
            return [(line, cells[column] if column < len(cells) else "") for line, cells in body]
    return _unnamed(name, rows)


def _named(names: list[str]) -> int | None:
    """Which heading is the ids', also in the plural."""
    # An unfilled macro, such as {{idfa}}, is an invalid entry and no heading.
    names = ["" if re.match(r"\s*([{\[<%$#@]|__)", name) else name for name in names]
    singular = [re.sub(r"(?i)s\s*$", "", name) for name in names]
    usual = [at for at, name in enumerate(singular) if fields.field_named(name) == "device_id"]
    exact = [at for at in usual if fields.plain(singular[at]) == "deviceid"]
    found = exact or usual or [at for at, name in enumerate(names) if fields.plain(name) in _HEADINGS]
    if len(found) > 1:
        listed = " and ".join(repr(names[at].strip()) for at in found)
        raise GeosimError(f"The columns {listed} could each hold the ids; call the right one device_id.")
    return found[0] if found else None


def _unnamed(name: str, rows: list[tuple[int, list[str]]]) -> Entries:
    """With no known heading: the only column, or the only one of UUIDs, or UUIDs side by side on a line."""
    used = {at for _, row in rows for at, cell in enumerate(row) if cell.strip()}
    uuids = {at for _, row in rows[:1000] for at, cell in enumerate(row) if _is_uuid(cell)}
    if len(rows) == 1 and uuids == used:
        return [(rows[0][0], cell) for cell in rows[0][1] if cell.strip()]
    if len(used) > 1 and len(uuids) != 1:
        raise GeosimError(f"{name} has several columns; add a header that calls the ids' column device_id.")
    column = min(uuids or used, default=0)
    entries = [(line, row[column] if column < len(row) else "") for line, row in rows]
    if not uuids and not any(" " in text.strip() for _, text in entries[:1]):
        # One word above nothing but numbers is their heading.
        headed = len(entries) > 2 and entries[0][1].isalpha() and all(text.isdigit() for _, text in entries[1:100])
        return entries[headed:]
    # Words above a list that is otherwise of one kind are its title, not devices.
    start = next((at for at, (_, text) in enumerate(entries[:10]) if text and not _is_words(text)), 0)
    kinds = {_is_uuid(text) for _, text in entries[start : start + 100] if canonical_device(text)}
    return entries[start:] if len(kinds) == 1 else entries


def _is_words(text: str) -> bool:
    return canonical_device(text) is not None and (" " in text.strip() or not re.search(r"\d", text))


def _is_uuid(text: str) -> bool:
    return bool(_UUID.fullmatch(canonical_device(text) or ""))

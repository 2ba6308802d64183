"""Seed and erasure lists as people save them. The first rows decide the layout, and the rest stream past."""

import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import msgspec

from geosim.streams.files import delimited
from geosim.streams.files.content import Content
from geosim.streams.files.id_headings import Columns, id_columns, names_a_device
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules.ids import canonical_device
from geosim.streams.wall.rules.typed_ids import is_uuid, unwrapped

_SAMPLE_ROWS = 1000
_LINES_FOR_EACH_ID = 3
"""An indented JSON object takes so many lines, and so many of the signs that start a value."""
_WORD = re.compile(r"[^\d:]+:?\s*")
_COMMENT = re.compile(r"\s*(#+(\s|$)|(sep=.|```\w*)\s*$)")
_DOCUMENT = re.compile(rb"PAR1|\s*(%PDF-|\{\\rtf|<\?xml|<!doctype|<html)", re.IGNORECASE)

Entry = tuple[int, str]
"""A line's number, and its id as spelt there. The text is empty for a line that is known to be invalid."""
Row = tuple[int, list[str]]
ProseTest = Callable[[str], bool]
"""Whether a text could be a title or a footer in this list."""


@dataclass(frozen=True, slots=True)
class IdList:
    ids: list[str]
    """Distinct and in order, each as it is first spelt."""
    read: int
    """Entries, whether kept, repeated or invalid. Headings and empty lines are none."""
    duplicates: int
    invalid_lines: list[int]
    lines: Sequence[int] = field(default=(), compare=False)
    """The line of each of `ids`."""


def read_ids(path: str | Path, upload: bytes | None = None, *, most: float = math.inf) -> IdList:
    """A list of more than `most` entries is refused."""
    content = Content(path, upload)
    if b"\0" in content.head[:1000] or _DOCUMENT.match(content.head):
        raise GeosimError(f"{content.name} is not a list of ids in UTF-8 text; save the ids as CSV, or one a line.")
    blocks: Iterable[bytes] = _limited(content, most)
    if upload is not None:  # An upload is small enough to hold, so one that is too long is refused unread.
        blocks = list(blocks)
    is_json = re.match(rb'\s*(\[\s*["\d{]|\{\s*")', content.head_lines or content.head)
    entries, prose_tests = (
        (_json(content, blocks, most), []) if is_json else _table(content.name, content.head_lines, blocks)
    )
    lines, texts = array("q"), []
    for line, text in entries:
        lines.append(line)
        texts.append(text)
        if len(texts) > most:
            raise _too_long(content, most)
    for is_prose in prose_tests:
        texts = _less_margins(texts, is_prose)
    return _sorted_out(lines, texts)


def _sorted_out(lines: Sequence[int], texts: list[str]) -> IdList:
    spelling: dict[str, str] = {}
    kept, invalid = array("q"), []
    for line, text in zip(lines, texts, strict=True):
        if (device := canonical_device(text)) is None:
            invalid.append(line)
        elif device not in spelling:
            spelling[text if text == device else device] = text  # One string, where one will do.
            kept.append(line)
    return IdList(list(spelling.values()), len(texts), len(texts) - len(kept) - len(invalid), invalid, kept)


def _limited(content: Content, most: float) -> Iterator[bytes]:
    lines = 0
    for block in content.lines():
        if (lines := lines + block.count(b"\n")) > _LINES_FOR_EACH_ID * most + delimited.TITLE_LINES:
            raise _too_long(content, most)
        yield block


def _too_long(content: Content, most: float) -> GeosimError:
    return GeosimError(f"{content.name} is over the limit of {most:,} ids: split it.")


def _json(content: Content, blocks: Iterable[bytes], most: float) -> Iterator[Entry]:
    """A JSON array of ids, or objects with a device field, numbered as elements."""
    for number, value in enumerate(_json_values(content, blocks, most), 1):
        cells, columns = (
            (list(value.values()), id_columns(list(value))) if isinstance(value, dict) else ([value], {0: ""})
        )
        texts = [str(cell) if type(cell) in (str, int) else "" for cell in cells]
        yield from ((number, text) for text in _ids_in(texts, columns))


def _json_values(content: Content, blocks: Iterable[bytes], most: float) -> Iterator[object]:
    decode = msgspec.json.Decoder().decode_lines
    try:
        if (content.head_lines or content.head).lstrip().startswith(b"{"):
            yield from chain.from_iterable(map(decode, blocks))
            return
        data = b"".join(blocks)
        if sum(map(data.count, (b",", b"[", b"{", b":"))) > _LINES_FOR_EACH_ID * most:
            raise _too_long(content, most)
        yield from msgspec.json.decode(data)
    except (ValueError, RecursionError):
        raise GeosimError(f"{content.name} starts as JSON but is not valid JSON.") from None


def _table(name: str, head: bytes, blocks: Iterable[bytes]) -> tuple[Iterator[Entry], list[ProseTest]]:
    """A line that only may be a title is an invalid entry, so that the receipt shows every guess."""
    top = _lines(head)[: delimited.TITLE_LINES]
    separator = max(delimited.SEPARATORS, key=lambda mark: sum(mark in line for line in top))
    header, columns = _header(list(_rows([head], separator, delimited.TITLE_LINES)))
    if header and len(header[1]) == 1 and separator == "|":  # Then a bar is part of an id, as in auth0|123.
        separator = ","
    rows = _rows(blocks, separator)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not header:
        return _without_header(name, sample, rows)
    line, headings = header
    body = [row for row in sample if row[0] > line]
    if not names_a_device(headings) and (uuids := _uuid_columns(body)) and not uuids & columns.keys():
        raise _several_columns(name)
    above = _entries((row for row in sample if row[0] < line), columns, math.inf)
    below = _entries((row for row in chain(body, rows) if row[1] != headings), columns, len(headings))
    doubtful = [(at, "") for at, text in above if _is_id(text) and not _is_phrase(text)]
    return chain(doubtful, below), [_is_phrase]


def _header(rows: list[Row]) -> tuple[Row | None, Columns]:
    for line, cells in rows:
        if any(map(_is_any_uuid, cells)):
            break
        if not any(cell.strip().isdigit() for cell in cells) and (columns := id_columns(cells)):
            return (line, cells), columns
    return None, {}


def _without_header(name: str, sample: list[Row], rest: Iterator[Row]) -> tuple[Iterator[Entry], list[ProseTest]]:
    """The only column, or the only one of UUIDs, or UUIDs side by side on a line."""
    filled = {at for _, row in sample for at, cell in enumerate(row) if cell.strip()}
    used = filled
    if len(filled) > 1:
        used = _uuid_columns(sample)
        if len(used) != 1 and not (len(sample) == 1 and used == filled):
            raise _several_columns(name)
    columns, width = dict.fromkeys(sorted(used), ""), max(filled, default=0) + 1
    first = [text for _, text in _entries(sample[:100], columns, width)]
    ids = [text for text in first if _is_id(text) and not _is_word(text) and not _is_phrase(text)]
    # Among opaque ids, a lone word is as likely an id as a heading.
    alike = all(map(_is_any_uuid, ids)) or all(map(str.isdigit, ids))
    return _entries(chain(sample, rest), columns, width), [_is_phrase, _is_word] if alike else [_is_phrase]


def _lines(block: bytes) -> list[str]:
    return ["" if _COMMENT.match(line) else line for line in delimited.text_lines(block)]


def _rows(blocks: Iterable[bytes], separator: str, lines_of_block: int | None = None) -> Iterator[Row]:
    """A quoted cell may run on into the next block, so its lines wait for that."""
    waiting: list[str] = []
    first = 1
    for block in chain(blocks, [b""]):
        lines = waiting + _lines(block)[:lines_of_block]
        rows, taken = delimited.rows(lines, separator, None, last=not block)
        yield from ((first + at, cells or []) for at, cells in rows)
        waiting, first = lines[taken:], first + taken


def _entries(rows: Iterable[Row], columns: Columns, width: float) -> Iterator[Entry]:
    """A row is invalid if it is too wide, or starts with # and so may have been commented out."""
    for line, cells in rows:
        too_wide = len(cells) > width and "".join(cells[int(width) :]).strip()
        if too_wide or not cells or cells[0].lstrip().startswith("#"):
            yield line, ""
        else:
            for text in _ids_in(cells, columns):
                yield line, text


def _ids_in(cells: list[str], columns: Columns) -> list[str]:
    """A device has an id for one platform, so the other columns of its row may hold blanks and placeholders."""
    texts = [_prefixed(prefix, unwrapped(cells[at])) for at, prefix in columns.items() if at < len(cells)]
    return texts if len(texts) == 1 else list(filter(_is_id, texts)) or [""]


def _prefixed(prefix: str, text: str) -> str:
    return prefix + text if prefix and not text.lower().startswith(prefix) else text


def _less_margins(texts: list[str], is_prose: ProseTest) -> list[str]:
    """Prose above and below ids that are not like it is a title or a footer, and becomes invalid."""
    prose = list(map(is_prose, texts))
    first, last = (
        next((at for at in order if not prose[at] and _is_id(texts[at])), None)
        for order in (range(len(texts)), reversed(range(len(texts))))
    )
    if first is None or last is None or any(prose[first:last]):
        return texts
    return ["" if odd else text for text, odd in zip(texts, prose, strict=True)]


def _several_columns(name: str) -> GeosimError:
    return GeosimError(f"{name} has several columns; add a header that calls the ids' column device_id.")


def _uuid_columns(rows: list[Row]) -> set[int]:
    return {at for _, row in rows for at, cell in enumerate(row) if len(cell) >= 32 and _is_any_uuid(cell)}


def _is_id(text: str) -> bool:
    return canonical_device(text) is not None


def _is_phrase(text: str) -> bool:
    return " " in text


def _is_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and _is_id(text) and not _is_any_uuid(text)


def _is_any_uuid(text: str) -> bool:
    """With hyphens or without."""
    return is_uuid(canonical_device(unwrapped(text)) or "")

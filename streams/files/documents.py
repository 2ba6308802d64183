"""Cuts a JSON file into records: one a line, or documents and arrays laid out in any way."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.files import format
from geosim.streams.files.content import Content
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Bytes, Texts
from geosim.streams.wall.reading import framing
from geosim.streams.wall.rules import limits

BLOCKS_AT_ONCE = 6

Numbered = tuple[Ints, Texts]
"""Line numbers, and the text that starts on each."""


def is_json(head: bytes) -> bool:
    """By how it starts or, as the first line may be a title or broken, by most of its first lines.

    `{idfa},{ip_address}` is a header, as some exports name their columns.
    """
    if re.match(rb"\s*(\{(?!\w+\}[,;\t])|\[\s*([\[\]{]|$))", head):
        return True
    lines = _first_lines(head)
    return b"{" in lines or (bool(lines) and 2 * sum(line.startswith(b'{"') for line in lines) >= len(lines))


def _first_lines(head: bytes) -> list[bytes]:
    return [line.strip() for line in head.split(b"\n", 50)[:50] if line.strip()]


def _is_by_line(head: bytes) -> bool:
    """Whether each line stands alone, so that a broken one costs no other."""
    lines = _first_lines(head)
    if len(lines) < 2 or framing.is_json(head):
        return False
    if 2 * sum(line.startswith(b'{"') and not line.endswith(b",") for line in lines) > len(lines):
        return True
    return framing.is_json(lines[0]) if lines[0].startswith(b"[") else framing.is_json_lines(head)


class Documents:
    def __init__(self, content: Content) -> None:
        self._content = content
        head = content.head.removeprefix(framing.BOM)
        self._in_array = head.lstrip().startswith(b"[")
        self._by_line = _is_by_line(content.head_lines)
        self._one_line = b"\n" not in head.rstrip()
        """Then elements are numbered, as there are no lines."""

    def check(self) -> None:
        """Raises for a broken array, so that it is found before any of it is loaded."""
        if not self._by_line and not self._content.piped:
            for _ in self.records(whole=True):
                pass

    def is_large(self, read: int) -> bool:
        return max(read, self._content.load_bytes) > format.SCANNED_FROM_BYTES

    @cached_property
    def sample(self) -> Numbered:
        lines, texts = next(self.records(whole=False), (np.zeros(0, np.int64), Texts.blank(0)))
        return lines[: format.SAMPLE], texts[: format.SAMPLE]

    def records(self, whole: bool) -> Iterator[Numbered]:
        content = self._content
        if self._by_line:
            return _lines(content.lines(BLOCKS_AT_ONCE) if whole else iter([content.head_lines]), self.is_large)
        return self._documents(content.blocks() if whole else iter([content.head.removeprefix(framing.BOM)]), whole)

    def _documents(self, blocks: Iterator[bytes], whole: bool) -> Iterator[Numbered]:
        """Cuts at the brackets of top-level values, or of an array's elements. Anything between is malformed."""
        text, line, count = b"", 1, 0
        opened = not self._in_array
        for block in blocks:
            text += block
            if not opened:
                text, opened = text.replace(b"[", b" ", 1), True
            at, steps = framing.brackets(text)
            depth = np.cumsum(steps)
            starts = at[(steps > 0) & (depth == 1)].tolist()
            ends = (at[(steps < 0) & (depth == 0)] + 1).tolist()
            numbers, texts, done = [], [], 0
            for start, end in zip(starts, ends, strict=False):
                line += text.count(b"\n", done, start)
                for piece in (*_strays(text[done:start]), text[start:end]):
                    count += 1
                    numbers.append(count if self._one_line else line)
                    texts.append(piece)
                line += text.count(b"\n", start, end)
                done = end
            text = text[done:]
            if texts:
                yield np.array(numbers, np.int64), Texts.of_bytes(texts)
            if len(text) > limits.RECORD_BYTES:
                break
        line += text.count(b"\n", 0, len(text) - len(text.lstrip(b", \t\r\n")))
        cut_short = self._in_array and (not text.rstrip().endswith(b"]") or b"{" in text)
        if whole and (cut_short or len(text) > limits.RECORD_BYTES):
            where = f"element {count + 1}" if self._one_line else f"line {line}"
            name = self._content.name
            raise GeosimError(f"{name} is not valid JSON from {where}, or has an event over 16 MiB there.")
        if whole and (rest := _strays(text) if self._in_array else [b""] * bool(text.strip(b", \t\r\n"))):
            yield (
                np.array([count + 1 + at if self._one_line else line for at in range(len(rest))]),
                Texts.of_bytes(rest),
            )


def _strays(between: bytes) -> list[bytes]:
    """An empty record for each value between objects, such as a null in an array."""
    return [b"" for part in between.split(b",") if part.strip(b"[] \t\r\n")]


def _line_feeds(data: Bytes, compiled: bool) -> Ints:
    if not compiled:
        return np.flatnonzero(data == ord("\n"))
    from geosim.streams.wall.reading.compiled.lines import line_feeds

    return line_feeds(data)


def _lines(blocks: Iterator[bytes], large: Callable[[int], bool]) -> Iterator[Numbered]:
    first, read = 1, 0
    for block in blocks:
        data = np.frombuffer(block, np.uint8)
        ends = _line_feeds(data, large(read := read + len(data))) + 1
        sizes = np.diff(ends, prepend=0)
        texts, filled = Texts(data, ends - sizes, sizes), np.ones(len(ends), bool)
        doubtful = (data[texts.start] <= ord(" ")).nonzero()[0]
        filled[doubtful] = [not text.isspace() for text in texts[doubtful].encoded()]
        if filled.any():
            yield filled.nonzero()[0] + first, texts[filled]
        first += len(ends)

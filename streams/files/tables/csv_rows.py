"""CSV and TSV files. Arrow reads blocks that have one well-formed row a line; `delimited` reads the rest."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from geosim.streams.files import delimited
from geosim.streams.files.content import Content
from geosim.streams.files.layout import Layout
from geosim.streams.files.prefetch import prefetched
from geosim.streams.files.tables.rows import PEEKED_ROWS, Block, Rows
from geosim.streams.wall.reading import fields
from geosim.streams.wall.rules import limits

_NOT_UTF8 = "Some cells are not UTF-8 text, so their rows are malformed; save the file as UTF-8."


class CsvRows(Rows):
    def __init__(self, content: Content, layout: Layout) -> None:
        self._content = content
        self._header = delimited.find_header(content.name, content.head_lines, layout)
        self._is_escaped = delimited.has_backslash_escapes(content.head_lines, self._header)
        super().__init__(content.name, self._header.names)

    def peek(self, position: int) -> Sequence[str]:
        return [row[position] if position < len(row) else "" for row in self._peeked]

    @cached_property
    def _peeked(self) -> list[list[str]]:
        first, names = self._header.line, self._header.names
        lines = self._content.head_lines.split(b"\n", first + PEEKED_ROWS)[first : first + PEEKED_ROWS]
        rows, _ = delimited.rows(
            delimited.text_lines(self._standard(b"\n".join(lines))), self._header.separator, len(names), last=True
        )
        return [row for _, row in rows if row and row != names]

    def read(self, wanted: Mapping[str, int], whole: bool) -> Iterator[Block]:
        if not whole:
            return self._blocks(iter([self._content.head_lines]), wanted)
        return prefetched(self._blocks(self._content.lines(), wanted), piped=self._content.piped)

    def _standard(self, text: bytes) -> bytes:
        return delimited.with_doubled_quotes(text) if self._is_escaped else text

    def _blocks(self, given: Iterator[bytes], wanted: Mapping[str, int]) -> Iterator[Block]:
        pieces = map(self._standard, given)
        line = self._header.line + 1
        text = next(pieces).split(b"\n", self._header.line)[-1]
        while True:
            following = next(pieces, None)
            if block := self._regular(text, line, wanted):
                taken, text = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))), b""
            else:
                lines = delimited.text_lines(text) if text else []
                rows, taken = delimited.rows(lines, self._header.separator, len(self._header.names), not following)
                block = self._irregular(rows, line, wanted)
                text = text.split(b"\n", taken)[-1] if taken < len(lines) else b""
            line += taken
            if len((block := self._less_headers(block, wanted)).lines):
                yield block
            if following is None:
                return
            text += following

    def _regular(self, text: bytes, line: int, wanted: Mapping[str, int]) -> Block | None:
        separator = self._header.separator.encode()
        if len(separator) > 1:
            return None
        if b'"' in text and (
            separator + b' "' in text or b'="' in text or text[text.rfind(b"\n", 0, -1) + 1 :].count(b'"') % 2
        ):
            return None
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
        sizes = np.diff(ends, prepend=-1)
        if not len(ends) or sizes.max() > limits.EVENT_BYTES:
            return None
        types = {str(at): pa.string() for at in wanted.values()}
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text),
                pyarrow.csv.ReadOptions(
                    column_names=[str(at) for at in range(len(self._header.names))],
                    block_size=len(text) + 1,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(delimiter=self._header.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    strings_can_be_null=True,
                    null_values=[""],
                ),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != len(ends):
            return None
        columns = {field: table[str(at)].combine_chunks() for field, at in wanted.items()}
        block = Block(np.arange(len(ends)) + line, columns, np.zeros(len(ends), bool))
        keep = np.ones(len(ends), bool)
        filled = columns[_mostly_filled(wanted)]
        nameless = pc.or_kleene(filled.is_null(), pc.ascii_is_space(filled))
        for at in pc.indices_nonzero(nameless).to_pylist():
            keep[at] = bool(text[ends[at] + 1 - sizes[at] : ends[at]].strip(b' \t\r"' + separator))
        return block.only(keep)

    def _irregular(self, rows: list[delimited.Row], line: int, wanted: Mapping[str, int]) -> Block:
        """A row may lack trailing cells that are not read, or have empty ones to spare."""
        least = max((at for field, at in wanted.items() if field not in fields.INCIDENTAL), default=0) + 1
        most = len(self._header.names)
        fitting = [row if row and len(row) >= least and not "".join(row[most:]).strip() else None for _, row in rows]
        malformed = np.array([row is None for row in fitting], bool)
        columns = {}
        for field, at in wanted.items():
            columns[field] = pa.array(
                [(row[at] or None) if row and at < len(row) else None for row in fitting], pa.string()
            )
            garbled = pc.match_substring(columns[field], "\ufffd").fill_null(False).to_numpy(zero_copy_only=False)
            if fields.field_of(field) not in ("country", *fields.INCIDENTAL) and garbled.any():
                malformed |= garbled
                self.notes += [] if _NOT_UTF8 in self.notes else [_NOT_UTF8]
        return Block(np.array([at for at, _ in rows], np.int64) + line, columns, malformed)

    def _less_headers(self, block: Block, wanted: Mapping[str, int]) -> Block:
        """Files joined end to end repeat their header."""
        if not self._header.line:
            return block
        keep, filled = np.ones(len(block.lines), bool), _mostly_filled(wanted)
        names = {key: self.names[at].strip().lstrip("\ufeff") for key, at in wanted.items()}
        for at in pc.indices_nonzero(pc.ends_with(block.columns[filled], names[filled])).to_pylist():
            given = {key: fields.plain(column[at].as_py() or "") for key, column in block.columns.items()}
            keep[at] = any(given[key] != fields.plain(name) for key, name in names.items())
        return block.only(keep)


def _mostly_filled(wanted: Mapping[str, int]) -> str:
    """A column that few rows leave empty."""
    is_only_id = "device_id" in wanted and sum(fields.field_of(key) in fields.IDS for key in wanted) == 1
    return "device_id" if is_only_id else "ts" if "ts" in wanted else next(iter(wanted))

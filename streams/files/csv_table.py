"""CSV and TSV files. Arrow reads blocks that have one well-formed row a line; `delimited` reads the rest."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from geosim.streams.files import delimited
from geosim.streams.files.content import Content
from geosim.streams.files.layout import Layout
from geosim.streams.files.prefetch import prefetched
from geosim.streams.files.tables import Block, Table
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields
from geosim.streams.wall.rules import limits

_NOT_UTF8 = "Some cells are not UTF-8 text, so their rows are malformed; save the file as UTF-8."


class CsvTable(Table):
    def __init__(self, content: Content, layout: Layout) -> None:
        self._content = content
        self._header = delimited.find_header(content.name, content.head_lines, layout)
        super().__init__(content.name, self._header.names, layout)
        self._filled = "device_id" if "device_id" in self.chosen else next(iter(self.chosen))
        """A field that few rows leave empty."""

    def sample(self) -> Block | None:
        return next(self._blocks(iter([self._content.head_lines])), None)

    def blocks(self) -> Iterator[Block]:
        return prefetched(self._blocks(self._content.lines()), piped=self._content.piped)

    def inspect(self, needs_location: bool) -> None:
        super().inspect(needs_location)
        if self.first and len(self.first.lines) > 1 and self.first.malformed.all():
            raise GeosimError(
                f"The rows of {self.name}, from line {self.first.lines[0]}, do not match the "
                f"{len(self._header.names)} columns of its header, or are not UTF-8 text."
            )

    def _blocks(self, pieces: Iterator[bytes]) -> Iterator[Block]:
        line = self._header.line + 1
        text = next(pieces).split(b"\n", self._header.line)[-1]
        while True:
            following = next(pieces, None)
            if block := self._regular(text, line):
                taken, text = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))), b""
            else:
                lines = delimited.text_lines(text) if text else []
                rows, taken = delimited.rows(lines, self._header.separator, len(self._header.names), not following)
                block = self._irregular(rows, line)
                text = text.split(b"\n", taken)[-1] if taken < len(lines) else b""
            line += taken
            if len((block := self._less_headers(block)).lines):
                yield block
            if following is None:
                return
            text += following

    def _regular(self, text: bytes, line: int) -> Block | None:
        separator = self._header.separator.encode()
        if b'"' in text and (
            separator + b' "' in text or b'="' in text or text[text.rfind(b"\n", 0, -1) + 1 :].count(b'"') % 2
        ):
            return None
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
        sizes = np.diff(ends, prepend=-1)
        if not len(ends) or sizes.max() > limits.EVENT_BYTES:
            return None
        wanted = {str(at): pa.string() for at in self.chosen.values()}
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
                    column_types=wanted,
                    include_columns=list(wanted),
                    strings_can_be_null=True,
                    null_values=[""],
                ),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != len(ends):
            return None
        columns = {field: table[str(at)].combine_chunks() for field, at in self.chosen.items()}
        block = Block(np.arange(len(ends)) + line, columns, np.zeros(len(ends), bool))
        keep = np.ones(len(ends), bool)
        nameless = pc.or_kleene(columns[self._filled].is_null(), pc.ascii_is_space(columns[self._filled]))
        for at in pc.indices_nonzero(nameless).to_pylist():
            keep[at] = bool(text[ends[at] + 1 - sizes[at] : ends[at]].strip(b' \t\r"' + separator))
        return block.only(keep)

    def _irregular(self, rows: list[delimited.Row], line: int) -> Block:
        """A row may lack trailing cells that are not read, or have empty ones to spare."""
        least = max(at for field, at in self.chosen.items() if field not in fields.INCIDENTAL) + 1
        most = len(self._header.names)
        fitting = [row if row and len(row) >= least and not "".join(row[most:]).strip() else None for _, row in rows]
        malformed = np.array([row is None for row in fitting], bool)
        columns = {}
        for field, at in self.chosen.items():
            columns[field] = pa.array(
                [(row[at] or None) if row and at < len(row) else None for row in fitting], pa.string()
            )
            garbled = pc.match_substring(columns[field], "\ufffd").fill_null(False).to_numpy(zero_copy_only=False)
            if field not in ("country", *fields.INCIDENTAL) and garbled.any():
                malformed |= garbled
                self.notes += [] if _NOT_UTF8 in self.notes else [_NOT_UTF8]
        return Block(np.array([at for at, _ in rows], np.int64) + line, columns, malformed)

    def _less_headers(self, block: Block) -> Block:
        """Files joined end to end repeat their header."""
        keep = np.ones(len(block.lines), bool)
        suspects = pc.ends_with(block.columns[self._filled], self.names[self._filled].lstrip("\ufeff"))
        for at in pc.indices_nonzero(suspects).to_pylist():
            given = {field: fields.plain(column[at].as_py() or "") for field, column in block.columns.items()}
            keep[at] = any(given[field] != fields.plain(name) for field, name in self.names.items())
        return block.only(keep)

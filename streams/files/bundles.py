"""Small files that are alike, read as one: most of the cost of a small file is in starting to read it."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import msgspec

from geosim.streams.files import delimited, documents
from geosim.streams.files.content import Content
from geosim.streams.files.source import FileOptions, Source, frame_source, open_source
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import framing

BUNDLE_BYTES = 12 << 20

_decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class SmallFile:
    """A file whose content is all in memory."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self.is_parquet = content.head.startswith(b"PAR1")

    @cached_property
    def likeness(self) -> Hashable | None:
        """Files with the same may be joined end to end, and no line then runs into another file's. None joins none."""
        shape = self._schema() if self.is_parquet else self._text_shape()
        return shape and (shape, tuple(self.content.file.folder_values.items()))

    @cached_property
    def text(self) -> bytes:
        return self.content.head.removeprefix(framing.BOM).removesuffix(b"\n") + b"\n"

    @cached_property
    def rows(self) -> Any:
        import pyarrow.parquet

        return pyarrow.parquet.ParquetFile(self.content.seekable()).read(use_threads=False)

    @property
    def length(self) -> int:
        """In lines or rows."""
        return len(self.rows) if self.is_parquet else self.text.count(b"\n")

    @property
    def size(self) -> int:
        return int(self.rows.nbytes) if self.is_parquet else len(self.text)

    def _schema(self) -> Hashable | None:
        import pyarrow as pa

        try:
            return self.rows.schema.serialize().to_pybytes()  # type: ignore[no-any-return]
        except (pa.ArrowException, OSError):
            return None

    def _text_shape(self) -> Hashable | None:
        first_line = self.text[: self.text.find(b"\n")]
        if not first_line.startswith(b"{"):
            is_csv = b"\0" not in self.text and b"\r" not in first_line.rstrip() and not documents.is_json(self.text)
            return first_line if is_csv and self.text.count(b'"') % 2 == 0 else None
        try:
            keys = frozenset(_decode_keys(first_line))
        except (ValueError, RecursionError):
            return None
        return keys if self.text.count(b"\n{") == self.length - 1 else None


def open_bundle(files: Sequence[SmallFile], options: FileOptions) -> Source:
    """Their lines, or rows, are numbered right through. It raises GeosimError if they must be read one by one."""
    first = files[0].content
    if files[0].is_parquet:
        import pyarrow as pa

        return frame_source(pa.concat_tables(file.rows for file in files), options, first.file.folder_values)
    whole = Content(first.file.holding(b"".join(file.text for file in files)))
    whole.load_bytes = first.load_bytes
    is_json = whole.head.startswith(b"{")
    if not is_json and delimited.find_header(whole.name, whole.head_lines, options.layout()).line != 1:
        raise GeosimError("These files do not start with their header.")
    return open_source(whole, options)

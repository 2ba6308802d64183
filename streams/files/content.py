"""A file's bytes, decompressed and streamed."""

import bz2
import errno
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from geosim.scoring.arrays import Ints
from geosim.streams.files.listing import S3_SCHEMES, File
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading.framing import BOM, GZIP
from geosim.streams.wall.rules import limits

BLOCK_BYTES = 2 << 20
UPLOAD_BYTES = 128 << 20
_CACHED = 256 << 10
"""So many bytes are still in the processor's cache at the next step."""
_REMOTE_READ_BYTES = 8 << 20
_NOT_READ = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a spreadsheet or a zip archive; save it as CSV, or unpack it",
    (b"\xff\xfe", b"\xfe\xff"): "is UTF-16 text; save it as UTF-8",
    (b"\xff\x06\x00\x00sNaPpY", b"\x82SNAPPY"): "is compressed with snappy; unpack it",
    (b"\x89LZO",): "is compressed with lzo; unpack it",
}


def _arrow_stream(codec: str) -> Callable[[Any], Any]:
    def stream(file: Any) -> Any:
        import pyarrow as pa

        return pa.CompressedInputStream(file, codec)

    return stream


_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    (GZIP,): gzip.open,
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): _arrow_stream("zstd"),
    (b"\x04\x22\x4d\x18",): _arrow_stream("lz4"),
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
}


class Content:
    """A regular file can be read many times, each time up to the size it had when listed. A pipe, once."""

    def __init__(self, file: File | str | Path, upload: bytes | None = None, *, limit: int | None = None) -> None:
        """An upload is read like a pipe, and `file` only names it. A limit cuts the decompressed bytes short."""
        if upload is not None:
            file = File(str(file), lambda: nullcontext(io.BytesIO(upload)), None)
        self.file = file if isinstance(file, File) else File.at(file)
        self.name, self.size, self.path = self.file.name, self.file.size, self.file.path
        self.piped = self.size is None
        self.load_bytes = self.size or 0
        """The size of all that is loaded together with this."""
        self.is_plain = False
        """Whether the file itself holds the bytes, uncompressed; known once `head` is read."""
        self._is_upload = upload is not None
        self._limit = limit
        self._raw: _Counted | None = None
        self._rest: Iterator[bytes] | None = None
        self._later_bytes = BLOCK_BYTES
        """The size of blocks after the first. A pipe's reader has begun by the time that this is known."""
        self._skipped_bytes = self._skipped_lines = self._lines_before_skip = 0

    @property
    def progress(self) -> float | None:
        if self.size is None:
            return None
        return self._raw.done / max(self.size, 1) if self._raw else float(self.is_small)

    @cached_property
    def head(self) -> bytes:
        """The first block."""
        self._rest = self._read()
        head = next(self._rest, b"")
        for signatures, complaint in _NOT_READ.items():
            if head.startswith(signatures):
                raise GeosimError(f"{self.name} {complaint}.")
        if not self.piped:
            self._rest = self._raw = None
        return head

    @property
    def head_lines(self) -> bytes:
        """The whole lines of the first block."""
        text = self._newlines(self.head.removeprefix(BOM))
        return text[: text.rfind(b"\n") + 1] if len(self.head) == BLOCK_BYTES else text.removesuffix(b"\n") + b"\n"

    @property
    def is_small(self) -> bool:
        """Whether `head` is all of it."""
        return not self.piped and len(self.head) < BLOCK_BYTES

    def unpacked(self) -> Iterator[bytes]:
        """All the bytes of a regular file, as they are."""
        yield from filter(None, [self.head]) if self.is_small else self._read(_CACHED)
        self._raw = None

    def seekable(self) -> Any:
        """A path, buffer or file for Arrow to read in any order. A pipe or a compressed file is taken into memory."""
        import pyarrow as pa

        if self.is_small or not self.is_plain:
            return pa.py_buffer(b"".join(self.blocks()))
        return str(self.path) if self.path else self.file.open()

    def skip(self, size: int) -> None:
        """From now on `lines` may leave out lines of the first `size` bytes, but never those of the first block."""
        self._skipped_bytes = size

    def line_numbers(self, numbers: Ints) -> Ints:
        """The numbers in the file of lines that were counted as `lines` gave them."""
        return numbers + self._skipped_lines * (numbers > self._lines_before_skip)

    def blocks(self, at_once: int = 1) -> Iterator[bytes]:
        """All the bytes, less a byte-order mark."""
        head, self._later_bytes = self.head, at_once * BLOCK_BYTES
        rest = iter(()) if self.is_small else self._rest or self._read()
        if not self.piped:
            next(rest, None)
        yield head.removeprefix(BOM)
        yield from rest

    def lines(self, blocks: int = 1) -> Iterator[bytes]:
        """Whole lines with their ends, so many blocks at a time. A line over the limit is cut, and stays over it."""
        pieces = self._whole_lines(blocks)
        return self._less_skipped(pieces) if self._skipped_bytes else pieces

    def _less_skipped(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        first = next(pieces)
        self._lines_before_skip, self._skipped_lines, read = first.count(b"\n"), 0, len(first)
        yield first
        for piece in pieces:
            # A block's margin lets a reader find its feet, should it come in halfway through a quoted cell.
            if (read := read + len(piece)) + BLOCK_BYTES < self._skipped_bytes:
                self._skipped_lines += piece.count(b"\n")
            else:
                yield piece

    def _whole_lines(self, blocks: int) -> Iterator[bytes]:
        waiting: list[bytes] = []
        unended = 0
        for block in map(self._newlines, self.blocks(blocks)):
            if end := block.rfind(b"\n") + 1:
                yield b"".join([*waiting, memoryview(block)[:end]]) if any(waiting) else block[:end]
                waiting = [block[end:]]
            elif unended <= limits.RECORD_BYTES:
                waiting.append(block)
            unended = len(block) - end + (0 if end else unended)
        if rest := b"".join(waiting):
            yield rest.removesuffix(b"\n") + b"\n"

    def _newlines(self, block: bytes) -> bytes:
        """Old Mac programs end a line with a carriage return alone."""
        lone = b"\n" not in self.head and b"\r" in self.head
        return block.replace(b"\r", b"\n") if lone else block

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            cause = getattr(error, "strerror", None) or (
                error if "AWS Error" in str(error) else "it is damaged or cut short"
            )
            raise GeosimError(f"Cannot read {self.name}: {cause}.") from None

    def _read(self, size: int = 0) -> Iterator[bytes]:
        with self._reading(), self.file.open() as file:
            self._raw = _Counted(file, self.size)
            is_remote = self.file.address.startswith(S3_SCHEMES)
            buffered = io.BufferedReader(self._raw, _REMOTE_READ_BYTES if is_remote else io.DEFAULT_BUFFER_SIZE)
            magic = buffered.peek(10)
            decompressor = next((of for signatures, of in _DECOMPRESSORS.items() if magic.startswith(signatures)), None)
            stream = decompressor(buffered) if decompressor else buffered
            self.is_plain = not decompressor and not self.piped
            unpacked, wanted = 0, BLOCK_BYTES
            while block := stream.read(wanted if self._limit is None else min(wanted, self._limit - unpacked)):
                if (unpacked := unpacked + len(block)) > UPLOAD_BYTES and self._is_upload:
                    raise GeosimError(f"{self.name} unpacks to more than {UPLOAD_BYTES >> 20} MB: split it.")
                yield block
                wanted = size or self._later_bytes
                if self.is_plain and self.path and not size:  # A block that ends with a line needs no copy.
                    wanted += os.pread(file.fileno(), min(wanted, _CACHED), unpacked + wanted).find(b"\n") + 1


class _Counted(io.RawIOBase):
    def __init__(self, file: BinaryIO, size: int | None) -> None:
        self._file: Any = file
        self._size = size
        self.done = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)[: None if self._size is None else self._size - self.done]
        count: int = self._file.readinto(room) if room else 0
        if room and not count and self._size is not None:
            raise OSError(errno.ESTALE, "it was shortened while it was being read")
        self.done += count
        return count

"""A file's bytes, decompressed and streamed."""

import gzip
import io
import os
import secrets
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import mmh3

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading.framing import BOM, GZIP
from geosim.streams.wall.rules import limits

BLOCK_BYTES = 2 << 20
UPLOAD_BYTES = 128 << 20
_CACHED = 256 << 10
"""So many bytes are still in the processor's cache at the next step."""
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_NOT_READ = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a spreadsheet or a zip archive; save it as CSV, or unpack it",
    (b"\xff\xfe", b"\xfe\xff"): "is UTF-16 text; save it as UTF-8",
    (b"BZh9", b"\xfd7zXZ", b"\x04\x22\x4d\x18"): "is compressed with neither gzip nor zstd; unpack it",
}


class Content:
    """A regular file can be read many times, each time up to the size it had when opened. A pipe, once."""

    def __init__(self, path: str | Path, upload: bytes | None = None) -> None:
        """An upload is read like a pipe, and `path` only names it."""
        self.path = None if str(path) == "-" or upload is not None else Path(path)
        self.name = "standard input" if str(path) == "-" else str(path)
        self._upload = None if upload is None else io.BytesIO(upload)
        with self._reading():
            status = self.path.stat() if self.path else None
        self.size = status.st_size if status and stat.S_ISREG(status.st_mode) else None
        self.piped = self.size is None
        self.is_plain = False
        """Whether the path itself holds the bytes, uncompressed; known once `head` is read."""
        self._raw: _Counted | None = None
        self._rest: Iterator[bytes] | None = None
        self._later_bytes = BLOCK_BYTES
        """The size of blocks after the first. A pipe's reader has begun by the time that this is known."""

    @property
    def progress(self) -> float | None:
        return None if self.size is None else self._raw.done / max(self.size, 1) if self._raw else 0.0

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

    @cached_property
    def identity(self) -> str:
        """Reading it proves, too, that the whole file decompresses."""
        if self.piped:
            return secrets.token_hex(16)
        digest = mmh3.mmh3_x64_128()
        for block in self._read(_CACHED):
            digest.update(block)
        self._raw = None
        return digest.digest().hex()

    def blocks(self, at_once: int = 1) -> Iterator[bytes]:
        """All the bytes, less a byte-order mark."""
        head, self._later_bytes = self.head, at_once * BLOCK_BYTES
        rest = self._rest or self._read()
        if not self.piped:
            next(rest, None)
        yield head.removeprefix(BOM)
        yield from rest

    def lines(self, blocks: int = 1) -> Iterator[bytes]:
        """Whole lines with their ends, so many blocks at a time. A line over the limit is cut, and stays over it."""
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
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or "it is damaged or cut short"
            raise GeosimError(f"Cannot read {self.name}: {cause}.") from None

    def _read(self, size: int = 0) -> Iterator[bytes]:
        with self._reading(), ExitStack() as stack:
            file = stack.enter_context(self.path.open("rb")) if self.path else self._upload or sys.stdin.buffer
            self._raw = _Counted(file, self.size)
            buffered = io.BufferedReader(self._raw)
            magic = buffered.peek(4)
            stream: Any = buffered
            if magic.startswith(GZIP):
                stream = gzip.GzipFile(fileobj=buffered)
            elif magic.startswith(_ZSTD):
                import pyarrow as pa

                stream = pa.CompressedInputStream(buffered, "zstd")
            self.is_plain = stream is buffered and not self.piped
            unpacked, wanted = 0, BLOCK_BYTES
            while block := stream.read(wanted):
                if (unpacked := unpacked + len(block)) > UPLOAD_BYTES and self._upload:
                    raise GeosimError(f"{self.name} unpacks to more than {UPLOAD_BYTES >> 20} MB: split it.")
                yield block
                wanted = size or self._later_bytes
                if self.is_plain and not size:  # A block that ends with a line is passed on without a copy.
                    wanted += os.pread(file.fileno(), min(wanted, _CACHED), unpacked + wanted).find(b"\n") + 1


class _Counted(io.RawIOBase):
    def __init__(self, file: BinaryIO, size: int | None) -> None:
        self._file: Any = file
        self._size = size
        self.done = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto(memoryview(buffer)[: None if self._size is None else self._size - self.done])
        self.done += count
        return count

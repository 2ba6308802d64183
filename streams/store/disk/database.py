"""One RocksDB: small records that are rewritten, and large pages that are written once."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from rocksdict import (
    AccessType,
    BlockBasedOptions,
    BottommostLevelCompaction,
    CompactOptions,
    DBCompressionType,
    Options,
    Rdict,
    WriteBatch,
    WriteOptions,
)

from geosim.streams.runtime.errors import GeosimError, UnavailableError

OPEN_SECONDS = 60
MOST_RECORD_FILES = 32


class Version(NamedTuple):
    """The sizes of the files that RocksDB appends to, by name. Every write changes one."""

    manifests: dict[str, int]
    """These list the table files."""
    logs: dict[str, int]


def version_of(path: Path) -> Version:
    version = Version({}, {})
    for name in os.listdir(path):  # noqa: PTH208 (it runs before each call, and this is five times as fast)
        if name.startswith("MANIFEST-") or name.endswith(".log"):
            with suppress(FileNotFoundError):
                (version.logs if name.endswith(".log") else version.manifests)[name] = (path / name).stat().st_size
    return version


def exists(path: Path) -> bool:
    """RocksDB writes its options file last when it creates a database, so a half-made one has none."""
    return any(path.glob("OPTIONS-*[0-9]"))


class _Explained:
    """Turns RocksDB's failures into `GeosimError`. It is a class since `@contextmanager` slows a page read by half."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, _: object) -> None:
        if kind is Exception:  # rocksdict has no class of its own
            raise GeosimError(f"The store in {self._path} failed: {error}.") from None


class Database:
    """Pages have a column family to themselves, so that rewriting a record never compacts them."""

    def __init__(
        self, path: Path, *, read_only: bool = False, before_commit: Callable[[], None] = lambda: None
    ) -> None:
        """One process may write. Any number may read, and each sees the database as it was when opened."""
        self.path, self.read_only = path, read_only
        self.version: Version | None = None
        """What a reader sees is at least as new as this."""
        self._before_commit = before_commit
        self._explained = _Explained(path)
        options = Options(raw_mode=True)
        options.create_missing_column_families(True)
        options.set_compression_type(DBCompressionType.none())
        options.set_write_buffer_size(16 << 20)
        options.set_max_total_wal_size(64 << 20)
        options.set_keep_log_file_num(2)
        blocks = BlockBasedOptions()
        blocks.disable_cache()  # Pages are read whole, and the operating system caches them already.
        options.set_block_based_table_factory(blocks)
        with self._explained:
            self._records = self._snapshot(options) if read_only else Rdict(str(path), options, {"pages": options})
            self._pages = self._records.get_column_family("pages")

    def _snapshot(self, options: Options) -> Rdict:
        """RocksDB reads its manifest and then its logs. If the writer flushed between, rows would be missing."""
        deadline = time.monotonic() + OPEN_SECONDS
        while time.monotonic() < deadline:
            self.version = version_of(self.path)
            try:
                opened = Rdict(str(self.path), options, {"pages": options}, AccessType.read_only(False))
            except Exception:
                if version_of(self.path) == self.version:
                    raise
                continue
            if version_of(self.path).manifests == self.version.manifests:
                return opened  # It holds every table file open, so the writer may now delete them.
            del opened
        raise UnavailableError(f"The store in {self.path} is changing too fast to be read: try again shortly.")

    def record(self, key: bytes) -> bytes | None:
        return self._records.get(key)

    def records(self) -> Iterator[tuple[bytes, bytes]]:
        return cast(Iterator[tuple[bytes, bytes]], iter(self._records.items()))

    def commit(self, records: Mapping[bytes, bytes | None], *, durable: bool = True) -> None:
        """Writes or deletes records as one. A crash never keeps them without all the pages put before."""
        self._before_commit()
        batch = WriteBatch(raw_mode=True)
        for key, value in records.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        options = WriteOptions()
        options.sync = durable
        with self._explained:
            self._records.write(batch, options)

    def purge_records(self, first: bytes, last: bytes) -> None:
        """Takes the deleted records in a range of keys out of the files."""
        with self._explained:
            self.flush()
            rewriting = CompactOptions()
            rewriting.set_bottommost_level_compaction(BottommostLevelCompaction.force_optimized())
            self._records.compact_range(first, last, rewriting)

    def consolidate(self) -> None:
        """Leaves it quick to open: with no log to replay, and without the small file that each opening may leave."""
        self.flush()
        if len(self._records.live_files()) > MOST_RECORD_FILES:
            self.purge_records(b"", b"\xff")

    def pages(self, keys: list[bytes]) -> list[bytes]:
        with self._explained:
            return [cast(bytes, self._pages[key]) for key in keys]

    def first_page_key(self, start: bytes) -> bytes | None:
        return cast(bytes | None, next(self._pages.keys(from_key=start), None))

    def put_pages(self, pages: Iterable[tuple[bytes, bytes]]) -> None:
        with self._explained:
            for key, page in pages:
                self._pages[key] = page

    def purge_pages(self, spans: list[tuple[bytes, bytes]]) -> None:
        """Deletes ranges of pages, and takes their bytes out of the log and the table files too."""
        with self._explained:
            for start, end in spans:
                self._pages.delete_range(start, end)
            self.flush()
            for start, end in spans:
                self._pages.compact_range(start, end)

    def flush(self) -> None:
        """Empties the write-ahead log, which the next open would otherwise replay."""
        with self._explained:
            self._pages.flush()
            self._records.flush()

    def close(self) -> None:
        # The folder's lock goes with the last handle. Whatever was committed is safe already.
        del self._pages, self._records

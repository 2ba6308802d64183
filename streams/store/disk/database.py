"""One RocksDB: small records that are rewritten, and large pages that are written once."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import cast

from rocksdict import BlockBasedOptions, DBCompressionType, Options, Rdict, WriteBatch, WriteOptions

from geosim.streams.runtime.errors import GeosimError


class _Explained:
    """Turns RocksDB's failures into sentences. As a generator, it would cost half as much again as reading a page."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, _: object) -> None:
        if kind is Exception:  # rocksdict has no class of its own
            raise GeosimError(f"The store in {self._path} failed: {error}.") from None


class Database:
    """Pages have a column family to themselves, so that rewriting a record never compacts them."""

    def __init__(self, path: Path) -> None:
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
            self._records = Rdict(str(path), options, {"pages": options})
            self._pages = self._records.get_column_family("pages")

    def record(self, key: bytes) -> bytes | None:
        return self._records.get(key)

    def records(self) -> Iterator[tuple[bytes, bytes]]:
        return cast(Iterator[tuple[bytes, bytes]], iter(self._records.items()))

    def commit(self, records: Mapping[bytes, bytes | None], *, durable: bool = True) -> None:
        """Writes or deletes records as one. A crash never keeps them without all the pages put before."""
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
            self._records.compact_range(first, last)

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

"""The control log as a RocksDB database, which any number of processes read and one at a time writes."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from geosim.streams.model.entries import Entry
from geosim.streams.store.control import Control, Message
from geosim.streams.store.disk.database import Database, Version, exists, version_of
from geosim.streams.store.disk.locks import FileLock


class ControlLog:
    def __init__(self, path: Path) -> None:
        self.control = Control(self._read_back)
        self._path = path
        self._lock = FileLock(path.with_suffix(".lock"))
        self._writable: Database | None = None
        self._version: Version | None = None
        self._stored: set[bytes] = set()
        """The keys in the database at that version."""
        self._deferred: dict[bytes, bytes | None] = {}

    def catch_up(self) -> None:
        """Takes in what other processes have written."""
        if self._writable or not exists(self._path) or version_of(self._path) == self._version:
            return
        with closing(Database(self._path, read_only=True)) as database:
            stored = set()
            for key, value in database.records():
                stored.add(key)
                if key not in self._stored:  # A key holds a checksum of its value.
                    self.control.apply(key, value)
            for key in self._stored - stored:
                self.control.apply(key, None)
            self._stored, self._version = stored, database.version

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Inside, `control` is up to date and no other process can change it. It may be entered again."""
        if self._lock.is_held:
            yield
            return
        with self._lock.held():
            self.catch_up()
            try:
                yield
            finally:
                if database := self._writable:
                    self._writable = None
                    database.close()

    def write(self, entries: Sequence[Entry]) -> None:
        self.defer(entries)
        self.commit()

    def defer(self, entries: Sequence[Entry]) -> None:
        """The entries count in this process at once, and reach the disk with the next commit."""
        self._take(self.control.messages(entries))

    def commit(self) -> None:
        if not self._deferred:
            return
        with self.locked():
            self._database().commit(self._deferred)
            for key, value in self._deferred.items():
                (self._stored.discard if value is None else self._stored.add)(key)
            self._deferred = {}

    def clean_up(self, first_slot: int) -> None:
        """Takes what no longer counts off the disk, and leaves the log quick to open."""
        with self.locked():
            self._take(messages := self.control.cleanup(first_slot))
            self.commit()
            if deleted := [key for key, value in messages if value is None]:
                self._database().purge_records(min(deleted), max(deleted))
            if self._writable:
                self._writable.consolidate()

    def close(self) -> None:
        self._lock.close()

    def _take(self, messages: Sequence[Message]) -> None:
        self._deferred.update(messages)
        for key, value in messages:
            self.control.apply(key, value)

    def _database(self) -> Database:
        self._writable = self._writable or Database(self._path)
        return self._writable

    async def _read_back(self, key: bytes) -> bytes:
        with closing(Database(self._path, read_only=True)) as database:
            return database.record(key) or b""

"""The control log as a RocksDB database."""

from collections.abc import Sequence
from pathlib import Path

from geosim.streams.model.entries import Entry
from geosim.streams.store.control import Control, Message
from geosim.streams.store.disk.database import Database


class ControlLog:
    def __init__(self, path: Path) -> None:
        self.control = Control(self._read_back)
        self._database = Database(path)
        try:
            for key, value in self._database.records():
                self.control.apply(key, value)
        except BaseException:
            self.close()
            raise

    def write(self, entries: Sequence[Entry]) -> None:
        self._commit(self.control.messages(entries))

    def clean_up(self, first_slot: int) -> None:
        """Takes what no longer counts off the disk, and leaves the log quick to open."""
        messages = self.control.cleanup(first_slot)
        self._commit(messages)
        if deleted := [key for key, value in messages if value is None]:
            self._database.purge_records(min(deleted), max(deleted))

    def flush(self) -> None:
        self._database.flush()

    def close(self) -> None:
        self._database.close()

    async def _read_back(self, key: bytes) -> bytes:
        return self._database.record(key) or b""

    def _commit(self, messages: Sequence[Message]) -> None:
        if messages:
            self._database.commit(dict(messages))
            for key, value in messages:
                self.control.apply(key, value)

"""An embedded store's shards on disk. Any number of processes read checkpoints, while one at a time may write."""

from collections.abc import Callable

from geosim.streams.runtime.logs import log
from geosim.streams.store.disk.database import Database, version_of
from geosim.streams.store.disk.folder import Folder
from geosim.streams.store.disk.locks import FileLock
from geosim.streams.store.shard import Shard


class ShardAccess:
    def __init__(self, folder: Folder, partitions: int, before_checkpoint: Callable[[], None]) -> None:
        self.held: dict[int, Shard] = {}
        self._paths = list(map(folder.shard, range(partitions)))
        self._lock = FileLock(folder.path / "shards.lock")
        self._before_checkpoint = before_checkpoint
        self._databases: list[Database] = []

    @property
    def is_writable(self) -> bool:
        return self._lock.is_held

    def catch_up(self) -> None:
        """Moves a reader on to the latest checkpoints."""
        if self.is_writable:
            return
        if not self.held or any(database.version != version_of(database.path) for database in self._databases):
            self.reopen()

    def acquire(self, *, wait: bool) -> bool:
        """Makes the shards writable, and says whether they are."""
        if self.is_writable:
            return True
        if not self._lock.acquire(wait=False):
            if not wait:
                return False
            log.warning("Another command is writing to this store: waiting for it to end.")
            self._lock.acquire()
        self.reopen()
        return True

    def release(self) -> None:
        """Drops whatever came after the last checkpoints. `catch_up` opens the shards again."""
        self._close_shards()
        self._lock.release()

    def reopen(self) -> None:
        self._close_shards()
        try:
            for partition, path in enumerate(self._paths):
                database = Database(path, read_only=not self.is_writable, before_commit=self._before_checkpoint)
                self._databases.append(database)
                self.held[partition] = Shard(path, database)
        except BaseException:
            self.release()
            raise

    def close(self) -> None:
        self._close_shards()
        self._lock.close()

    def _close_shards(self) -> None:
        self._databases = []
        while self.held:
            self.held.popitem()[1].close()

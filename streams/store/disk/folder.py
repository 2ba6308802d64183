"""A data folder: its lock, its format, whose it is, and where its parts lie."""

import os
import secrets
import shutil
import time
from pathlib import Path

import msgspec

from geosim.streams.model import codec
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.store.disk.locks import FileLock

EMBEDDED = "embedded"

_LOCK_WAIT_SECONDS = 2.0


class _Label(msgspec.Struct):
    format: int
    owner: str
    """`EMBEDDED`, or the id of a cluster's row topic."""


class Folder:
    """A worker locks its folder for itself. An embedded store's folder is `shared` by all commands that use it."""

    def __init__(self, path: Path, *, create: bool, shared: bool = False) -> None:
        self.path = path
        self._label = path / "geosim.json"
        if not create and not self._label.exists():
            raise GeosimError(f"There is no store in {path}: `geosim ingest` makes one.")
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(path / "lock")
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while not self._lock.acquire(wait=False, shared=shared):
            if time.monotonic() > deadline:
                self.close()
                advice = "a worker is reached with --url or --broker" if shared else "stop it, or take another folder"
                raise GeosimError(f"The data folder {path} is locked by another geosim process: {advice}.")
            time.sleep(0.02)
        shutil.rmtree(path / "discarded", ignore_errors=True)

    def claim(self, owner: str) -> None:
        """Labels a new folder, and refuses one that is another's."""
        if not self._label.exists():
            self.write(self._label.name, msgspec.json.encode(_Label(codec.FORMAT, owner)))
        label = msgspec.json.decode(self._label.read_bytes())
        codec.require_format(label["format"], f"The data folder {self.path}")
        if label["owner"] == owner:
            if label["format"] < codec.FORMAT:  # An older release must not open what this one writes.
                self.write(self._label.name, msgspec.json.encode(_Label(codec.FORMAT, owner)))
            return
        if owner == EMBEDDED:
            raise GeosimError(
                f"The data folder {self.path} is a worker's: reach the workers with --url, or load with --broker."
            )
        whose = "an embedded store" if label["owner"] == EMBEDDED else "another cluster"
        raise GeosimError(f"The data folder {self.path} belongs to {whose}: give this worker an empty one.")

    def write(self, name: str, content: bytes) -> None:
        """Writes a small private file whole or not at all."""
        draft = self.path / f"{name}.{secrets.token_hex(4)}.new"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / name)

    def shard(self, partition: int) -> Path:
        return self.path / f"shard-{partition}"

    def discard(self, part: Path) -> None:
        """Renames first, so that a crash cannot leave half a shard under a shard's name."""
        part.replace(self.path / "discarded")
        shutil.rmtree(self.path / "discarded")

    def close(self) -> None:
        self._lock.close()

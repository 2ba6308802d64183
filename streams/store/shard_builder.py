"""Builds a shard's files from a snapshot's pages or a backup's rows."""

from pathlib import Path

from geosim.streams.model import codec
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.store.disk.database import Database
from geosim.streams.store.disk.runs import RunWriter
from geosim.streams.store.shard import MANIFEST, Manifest


class ShardBuilder:
    """The files are not a valid shard until `finish` has written the manifest."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        self._writers: dict[int, RunWriter] = {}

    def run(self, number: int) -> RunWriter:
        if number not in self._writers:
            self._writers[number] = RunWriter(self._database, number)
        return self._writers[number]

    def finish(self, manifest: Manifest) -> None:
        for runs in manifest.runs.values():
            for number, rows in runs:
                if self.run(number).finish().rows != rows:
                    raise GeosimError("A copy of a shard does not have the rows that its manifest lists.")
        self._database.commit({MANIFEST: codec.encode(manifest)})

    def close(self) -> None:
        self._database.close()

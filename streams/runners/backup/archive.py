"""A backup's files: `control`, a `shard-N` for each shard, and last `backup.json`, which makes them a backup.

All but the last are records one after another, each after its tag, its length and its checksum.
"""

import re
import struct
import zlib
from collections.abc import Iterable, Iterator

import msgspec

from geosim.streams.model import codec
from geosim.streams.model.entries import Setup
from geosim.streams.runners.backup.location import Location
from geosim.streams.runtime.errors import GeosimError

Record = tuple[int, bytes]

_DESCRIPTION = "backup.json"
_OWN_FILE = re.compile(r"control|secret|shard-\d+")
_HEADER = struct.Struct("<BII")


class Description(msgspec.Struct, kw_only=True):
    format: int = codec.FORMAT
    taken_at: int
    setup: Setup
    rows: int
    newest: int
    """The latest slot of any row."""
    positions: dict[str, int]
    """How far all shards have come in each input partition, by its name as a source."""
    can_split: bool
    """False if a shard has only some of an event's rows, as when a load was running or was killed."""
    sizes: dict[str, int]
    """Of the other files."""


class _Format(msgspec.Struct):
    format: int


class ArchiveWriter:
    def __init__(self, location: Location) -> None:
        """What an unfinished backup has left is written over."""
        self.location = location
        self.sizes: dict[str, int] = {}
        if not all(map(_OWN_FILE.fullmatch, location.list_names())):
            raise GeosimError(f"{location.name} is not empty: give each backup a place of its own.")

    def add(self, name: str, records: Iterable[Record]) -> None:
        self.sizes[name] = 0
        with self.location.write(name) as file:
            for tag, data in records:
                file.write(_HEADER.pack(tag, len(data), zlib.crc32(data, tag)))
                file.write(data)
                self.sizes[name] += _HEADER.size + len(data)

    def finish(self, description: Description) -> None:
        with self.location.write(_DESCRIPTION) as file:
            file.write(msgspec.json.format(msgspec.json.encode(description)))


class ArchiveReader:
    def __init__(self, location: Location) -> None:
        self.location = location
        names = location.list_names()
        if _DESCRIPTION not in names:
            raise GeosimError(f"There is no finished backup in {location.name}: it has no {_DESCRIPTION}.")
        with location.read(_DESCRIPTION) as file:
            text = file.read()
        try:
            codec.require_format(msgspec.json.decode(text, type=_Format).format, f"The backup in {location.name}")
            self.description = msgspec.json.decode(text, type=Description)
        except msgspec.DecodeError:
            raise self._damaged(_DESCRIPTION) from None
        for name in self.description.sizes.keys() - names:
            raise GeosimError(f"The backup in {location.name} lacks its file {name}.")

    def records(self, name: str) -> Iterator[Record]:
        unread = self.description.sizes[name]
        with self.location.read(name) as file:
            while unread:
                if len(header := file.read(_HEADER.size)) < _HEADER.size:
                    raise self._damaged(name)
                tag, length, checksum = _HEADER.unpack(header)
                unread -= _HEADER.size + length
                if unread < 0 or zlib.crc32(data := file.read(length), tag) != checksum:
                    raise self._damaged(name)
                yield tag, data

    def _damaged(self, name: str) -> GeosimError:
        return GeosimError(f"The file {name} of the backup in {self.location.name} is damaged.")

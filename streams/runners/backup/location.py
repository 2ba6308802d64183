"""Where a backup's files lie: in a folder, or under a prefix in S3."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from pyarrow import ArrowException, fs

from geosim.streams.files.listing import S3_SCHEMES, s3_location
from geosim.streams.runtime.errors import GeosimError


class Location(Protocol):
    name: str
    """As messages show it."""
    is_local: bool

    def list_names(self) -> list[str]: ...

    def read(self, name: str) -> AbstractContextManager[BinaryIO]: ...

    def write(self, name: str) -> AbstractContextManager[BinaryIO]:
        """The file is durable once the block has ended."""


def location_at(address: str) -> Location:
    if address.startswith(S3_SCHEMES):
        return _Bucket(address)
    if "://" in address:
        raise GeosimError(f"{address.partition('://')[0]}:// is not supported: give a folder or an s3:// address.")
    return _Folder(Path(address))


class _Folder:
    is_local = True

    def __init__(self, path: Path) -> None:
        self._path, self.name = path, str(path)

    def list_names(self) -> list[str]:
        return [path.name for path in self._path.iterdir()] if self._path.exists() else []

    def read(self, name: str) -> BinaryIO:
        return (self._path / name).open("rb")

    @contextmanager
    def write(self, name: str) -> Iterator[BinaryIO]:
        self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(self._path / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())


class _Bucket:
    is_local = False

    def __init__(self, url: str) -> None:
        self._client, self._root = s3_location(url)
        self.name = f"s3://{self._root}"

    def list_names(self) -> list[str]:
        with self._explained():
            return [
                one.base_name for one in self._client.get_file_info(fs.FileSelector(self._root, allow_not_found=True))
            ]

    @contextmanager
    def read(self, name: str) -> Iterator[BinaryIO]:
        with self._explained(), self._client.open_input_stream(f"{self._root}/{name}", buffer_size=8 << 20) as file:
            yield file

    @contextmanager
    def write(self, name: str) -> Iterator[BinaryIO]:
        with self._explained(), self._client.open_output_stream(f"{self._root}/{name}") as file:
            yield file

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ArrowException) as error:
            raise GeosimError(f"Cannot use {self.name}: {error}") from None

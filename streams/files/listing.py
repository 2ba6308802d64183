"""The files that a path stands for: on disk or in S3, alone or under a folder."""

import errno
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from geosim.streams.runtime.errors import GeosimError

S3_SCHEMES = ("s3://", "s3a://")

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_NO_EVENTS = re.compile(
    r"""[._].*                                          # hidden, or a marker such as _SUCCESS or _temporary
    | .*\.(te?mp|part|partial|filepart|crdownload|swp)  # still being written or fetched
    | .*(\._COPYING_|\.inprogress(\..*)?|~)             # the same by Hadoop and Flink; an editor's backup
    | .*(\.(crc|md5|sha1|sha256|done)|_\$folder\$)      # a checksum or a marker beside the data
    | readme(\..*)? | (.*[-_.])?manifest(\.json)? | .*\.metadata  # what an export says about itself
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TABLE_LOGS = {
    "a Delta table": re.compile(r"(^|.*/)_delta_log/"),
    "a Hudi table": re.compile(r"(^|.*/)\.hoodie/"),
    "an Iceberg table": re.compile(r"(^|.*/)metadata/[^/]*\.metadata\.json(\.gz)?$"),
}
_LOG_FOLDERS = ("_delta_log", ".hoodie", "metadata")


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """As messages show it."""
    open: Callable[[], AbstractContextManager[BinaryIO]]
    size: int | None
    """None for a pipe."""
    path: Path | None = None
    """Set for a file on this machine."""
    address: str = ""
    """The whole path or URL."""
    changed_ns: int = 0

    @staticmethod
    def at(path: str | Path) -> "File":
        """A file or a pipe on this machine. "-" is standard input."""
        if str(path) == "-":
            return File("standard input", lambda: nullcontext(sys.stdin.buffer), None)
        try:
            status = (local := path if isinstance(path, Path) else Path(path)).stat()
        except OSError as error:
            raise GeosimError(f"Cannot read {path}: {error.strerror}.") from None
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        address = os.path.abspath(path)  # noqa: PTH100 (`resolve` would follow links, and `absolute` keeps "..")
        return File(str(path), partial(_opened, path, status.st_ino), size, local, address, status.st_ctime_ns)

    def holding(self, data: bytes) -> "File":
        """A file in memory, with this one's name and folders."""
        return File(self.name, partial(io.BytesIO, data), len(data), address=self.address)

    @property
    def folder_values(self) -> dict[str, str | None]:
        """The columns that folders such as `dt=2026-05-28` hold, as Hive and Spark write them."""
        return _folder_values(self.address.rpartition("/")[0])


@lru_cache(1)
def _folder_values(path: str) -> dict[str, str | None]:
    folders = (folder.partition("=") for folder in path.split("/") if "=" in folder)
    return {unquote(name): None if value == _HIVE_NULL else unquote(value) for name, _, value in folders if name}


def _opened(path: str | Path, inode: int) -> BinaryIO:
    """A file is opened more than once, and a log may be rotated in between."""
    file = open(path, "rb")  # noqa: PTH123, SIM115 (the caller closes it; a Path is slow with thousands of files)
    if (status := os.fstat(file.fileno())).st_ino != inode and stat.S_ISREG(status.st_mode):
        file.close()
        raise OSError(errno.ESTALE, "it was replaced while it was being read")
    return file


def list_files(paths: Sequence[str | Path]) -> list[File]:
    """In order; a folder's files by name. "-" is standard input."""
    tables = _LocalTables()
    return [file for path in paths for file in _files_at(str(path), tables)]


def _files_at(path: str, tables: "_LocalTables") -> list[File]:
    if path == "-":
        return [File.at(path)]
    if path.startswith(S3_SCHEMES):
        return _s3_files(path)
    tables.refuse_around(Path(path).absolute())
    if not Path(path).is_dir():
        return [File.at(path)]
    files, folder = [], Path(path)
    for name in _event_files(path, list(_walk(path))):
        if (file := folder / name).is_file():  # It may have been renamed since, as a rotated log is.
            files.append(File.at(file))
    return files


def _walk(folder: str) -> Iterator[str]:
    """The path from the folder to each file under it."""

    def refuse(error: OSError) -> None:
        if not (isinstance(error, FileNotFoundError) or _NO_EVENTS.fullmatch(Path(error.filename).name)):
            raise GeosimError(f"Cannot read {error.filename}: {error.strerror}.")

    for inner, _, names in os.walk(folder, onerror=refuse):
        below = f"{Path(inner).relative_to(folder)}/".removeprefix("./")
        yield from (below + name for name in names)


def _event_files(folder: str, names: list[str]) -> list[str]:
    """Of the paths under a folder, those that may hold events."""
    names = [name for name in names if not _is_skipped(name) or _table_kind(name)]
    _refuse_tables(folder, names)
    if not names:
        raise GeosimError(f"The folder {folder} holds no files, other than hidden and temporary ones.")
    return sorted(names, key=lambda name: name.split("/"))


def _is_skipped(name: str) -> bool:
    *folders, file = name.split("/")
    # `_day=3` is a Hive column, where `_temporary` is work in progress.
    is_hidden = (folder.startswith(".") or (folder.startswith("_") and "=" not in folder) for folder in folders)
    return any(is_hidden) or bool(_NO_EVENTS.fullmatch(file))


def _table_kind(name: str) -> tuple[str, str] | None:
    """If the path is part of a table's log: what kind of table that is, and the path to it."""
    return next(((kind, found[1]) for kind, log in _TABLE_LOGS.items() if (found := log.match(name))), None)


def _refuse_tables(folder: str, names: Sequence[str]) -> None:
    if table := next(filter(None, map(_table_kind, names)), None):
        kind, below = table
        root = f"{folder.rstrip('/')}/{below}".rstrip("/")
        raise GeosimError(
            f"{root} is {kind}. Its files hold rows that it has since replaced or deleted, so they are not read: "
            "export the new rows as Parquet, or pass them to `ingest` in Python as a data frame."
        )


class _LocalTables:
    """Refuses a path inside a table, such as one partition. It looks at each folder once."""

    def __init__(self) -> None:
        self._checked: set[Path] = set()

    def refuse_around(self, path: Path) -> None:
        for folder in set(path.parents) - self._checked:
            self._checked.add(folder)
            logs = (file for log in _LOG_FOLDERS for file in folder.glob(f"{log}/*"))
            _refuse_tables(str(folder), [str(file.relative_to(folder)) for file in logs])


def _s3_files(url: str) -> list[File]:
    from pyarrow import ArrowException, fs

    s3, root = s3_location(url)

    def listed(prefix: str) -> list[Any]:
        found = s3.get_file_info(fs.FileSelector(prefix, allow_not_found=True, recursive=True))
        return [one for one in found if one.is_file]

    try:
        for folder in map(str, list(PurePosixPath(root).parents)[:-1]):
            with suppress(OSError):  # The credentials may reach no further than the prefix.
                logs = (one.path for log in _LOG_FOLDERS for one in listed(f"{folder}/{log}"))
                _refuse_tables(f"s3://{folder}", [log.removeprefix(f"{folder}/") for log in logs])
        if (top := s3.get_file_info(root)).type == fs.FileType.NotFound:
            raise GeosimError(f"There is nothing at s3://{root}.")
        by_name = {} if top.is_file else {one.path.removeprefix(f"{root}/"): one for one in listed(root)}
    except (OSError, ArrowException) as error:
        raise GeosimError(f"Cannot read s3://{root}: {error}") from None
    objects = [top] if top.is_file else [by_name[name] for name in _event_files(f"s3://{root}", list(by_name))]
    return [
        File(name := f"s3://{one.path}", partial(s3.open_input_file, one.path), one.size, None, name, one.mtime_ns)
        for one in objects
    ]


def s3_location(url: str) -> tuple[Any, str]:
    """A client, and the bucket and key that a URL names. Those show no password."""
    from pyarrow import ArrowException

    parts = urlsplit(url, allow_fragments=False)
    root = parts.netloc.rpartition("@")[2] + parts.path.rstrip("/")
    try:
        return _s3_client(parts.netloc, parts.query), root
    except (OSError, ArrowException) as error:
        raise GeosimError(f"Cannot reach s3://{root}: {error}") from None


def _s3_client(bucket: str, query: str) -> Any:
    """Arrow finds credentials as the AWS tools do. With an endpoint named, it asks AWS for no region."""
    from pyarrow import fs

    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if endpoint and not query and "@" not in bucket:
        return fs.S3FileSystem(endpoint_override=endpoint)
    return fs.FileSystem.from_uri(f"s3://{bucket}?{query}")[0]

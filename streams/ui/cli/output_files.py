"""Options that write a file. None may overwrite what the command reads, or any part of a store."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, cast

import click

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli.options import PATH, F, option

_STORE_LABEL = "geosim.json"
_NOT_THE_STORES = (".csv", ".parquet", ".html", ".json")
"""Beside its label, a store has no file with these endings."""


def output_option(flag: str, *, starts_with: bytes = b"", **details: Any) -> Callable[[F], F]:
    """The path is checked before the command does any work.

    With `starts_with`, it replaces only files of its own kind, as `--report *.csv` makes an output of the first input.
    """
    name = flag[2:].replace("-", "_")

    def decorate(command: F) -> F:
        @wraps(command)
        def checked(**given: Any) -> Any:
            if given[name] and (problem := _problem(given[name], name, starts_with)):
                raise GeosimError(f"{flag} {given[name]} {problem}: choose another file to write.")
            return command(**given)

        return cast(F, option(flag, type=PATH, metavar="FILE", **details)(checked))

    return decorate


report_option = output_option("--report", starts_with=b"<!doctype html>", help="Also write an HTML page with charts.")


def _problem(given: Path, name: str, starts_with: bytes) -> str | None:
    path = given.resolve()
    for folder in path.parents:
        if (folder / _STORE_LABEL).is_file() and (
            path.name == _STORE_LABEL or path.suffix.lower() not in _NOT_THE_STORES
        ):
            return f"would overwrite part of the store in {folder}"
    for other in _other_paths(name):
        with suppress(OSError, ValueError):  # Most options are no paths.
            if path.is_file() and (path.samefile(other) or Path(other).resolve() in path.parents):
                return "would overwrite a file that this command reads"
            if isinstance(other, Path) and path == other.resolve():
                return "is named twice in this command"
    if path.is_file():
        with suppress(OSError, ValueError):
            if os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno())):
                return "would overwrite this command's standard input"
        with path.open("rb") as file:
            if not starts_with.startswith(file.read(len(starts_with))):
                return "would overwrite a file of another kind"
    return None


def _other_paths(name: str) -> Iterator[str | Path]:
    """Whatever else the command was given that may be a path. Files of secrets are kept in the context's `meta`."""
    context = click.get_current_context()
    others = [value for other, value in context.params.items() if other not in (name, "data")]
    for value in *others, *context.meta.values():
        yield from (
            one for one in (value if isinstance(value, tuple) else [value]) if one and isinstance(one, str | Path)
        )

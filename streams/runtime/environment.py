"""Secrets from the environment, or from the files that it names."""

import os
from pathlib import Path

from geosim.streams.runtime.errors import GeosimError


def secret_in(variable: str) -> str | None:
    path = os.environ.get(f"{variable}_FILE")
    if path and os.environ.get(variable):
        raise GeosimError(f"Set either {variable} or {variable}_FILE.")
    return read_secret(Path(path)) if path else os.environ.get(variable)


def read_secret(path: Path) -> str:
    """An empty file is refused: taking it for no secret would switch a protection off."""
    try:
        text = path.read_text(encoding="utf-8").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        raise GeosimError(f"Cannot read {path}: {getattr(error, 'strerror', 'it is not text')}.") from None
    if not text:
        raise GeosimError(f"{path} is empty, and should hold a secret.")
    return text

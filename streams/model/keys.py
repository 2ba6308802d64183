"""Keys as users see them: 16 hex digits."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from geosim.streams.runtime.errors import GeosimError


def key_text(key: int | np.uint64) -> str:
    return f"{key:016x}"


def is_key(text: str) -> bool:
    return len(text) == 16 and re.fullmatch(r"[0-9a-fA-F]+", text) is not None


def parse_key(text: str) -> int:
    if not is_key(text):
        raise GeosimError("A key is 16 hex digits, as `geosim key` prints it.")
    return int(text, 16)


def key_texts(keys: NDArray[np.uint64]) -> list[str]:
    return keys.astype(">u8").tobytes().hex(" ", 8).split()


def parse_keys(texts: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(parse_key, texts), np.uint64)


def campaign_and_key(record_key: str) -> tuple[str, int]:
    """Reads `campaign/device`, which keys the neighbours and audience topics."""
    campaign, _, key = record_key.rpartition("/")
    return campaign, parse_key(key)

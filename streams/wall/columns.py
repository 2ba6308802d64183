"""Applying a rule about one value to a column of them, at little cost a row."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streams.wall.ids import NULLS, ZERO_UUID, canonical_device

K = TypeVar("K")
V = TypeVar("V")

Scalar = str | int | float | bool | None
Texts = NDArray[np.object_]
"""Python strings, with "" for absent."""
Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]
"""NaN is absent, and UNREADABLE a value that is there but no number."""
UNREADABLE = -math.inf

_NUMBERED = re.compile(r"[A-Za-z][\w-]*\d")
_UUID_SHAPE = bytes(b"0"[0] if chr(byte) in "0123456789abcdef" else byte for byte in range(256))


class Memo(dict[K, V]):
    """The results of a pure function, worked out on first use. It should live for one batch."""

    def __init__(self, function: Callable[[K], V]) -> None:
        self._function = function

    def __missing__(self, key: K) -> V:
        value = self[key] = self._function(key)
        return value


def per_value(rule: Callable[[Any], object], values: Collection[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The rule's result for each row, calling it once for each distinct value."""
    return np.fromiter(map(Memo(rule).__getitem__, values), dtype, len(values))


def objects(values: Collection[object]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))


def blanks(rows: int) -> Texts:
    column = np.empty(rows, object)
    column.fill("")
    return column


def attempt(results: Iterable[V], errors: tuple[type[Exception], ...], filler: V) -> tuple[list[V], list[int]]:
    """Drains a `map` at C speed. Where it raises, the filler stands in and the position is noted."""
    done: list[V] = []
    failed = []
    while True:
        try:
            done.extend(results)
        except errors:
            failed.append(len(done))
            done.append(filler)
        else:
            return done, failed


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in NULLS)


def number(value: Any) -> float:
    try:
        return float(value)
    except (ValueError, TypeError, OverflowError):
        return math.nan if is_null(value) else UNREADABLE


def numbers(values: Collection[Any]) -> Numbers:
    if isinstance(values, np.ndarray) and values.dtype == np.float64:
        return values
    try:
        return np.fromiter(values, np.float64, len(values))
    except (ValueError, TypeError, OverflowError):
        return per_value(number, values, np.float64)


def devices(texts: Texts, rule: Callable[[str], str | None] = canonical_device) -> Texts:
    """The canonical id for each text, or "". Hyphenated UUIDs and ids such as 123 or u123 skip the rule."""
    result = texts.copy()
    sizes = np.fromiter(map(len, texts.tolist()), np.int64, len(texts))
    sized = np.flatnonzero(sizes == len(ZERO_UUID))
    given = "".join(texts[sized].tolist()).encode("ascii", "replace")
    lower = given.lower()
    uuids, zero = np.frombuffer(lower, "S36"), ZERO_UUID.encode()
    plain = (np.frombuffer(lower.translate(_UUID_SHAPE), "S36") == zero) & (uuids != zero)
    if lower != given:
        capitals = sized[plain & (uuids != np.frombuffer(given, "S36"))]
        result[capitals] = list(map(str.lower, texts[capitals].tolist()))
    rest = np.ones(len(texts), bool)
    rest[sized[plain]] = False
    if rule is canonical_device:
        for is_canonical in str.isdigit, _NUMBERED.fullmatch:
            short = np.flatnonzero(rest & (sizes < 16))
            rest[short] = ~np.fromiter(map(is_canonical, texts[short].tolist()), bool, len(short))
    result[rest] = per_value(lambda text: rule(text) or "", texts[rest], object)
    return result

"""Applying a rule about one value to a column of them, at little cost a row."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

K = TypeVar("K")
V = TypeVar("V")

Scalar = str | int | float | bool | None
Numbers = NDArray[np.float64]
"""NaN is absent, and UNREADABLE a value that is there but no number."""
UNREADABLE = -math.inf
NULLS = frozenset(
    {"", "null", "none", "nil", "nan", "na", "n/a", "#n/a", "<na>", "nat", "-", "(null)", "(none)", "<null>", "[null]"}
    | {"<nil>", r"\n", r"\\n", r"\null"}
)
"""How programs and spreadsheets spell an absent value, in lower case."""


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


def object_array(values: Collection[object]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))


def blanks(rows: int) -> NDArray[np.object_]:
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

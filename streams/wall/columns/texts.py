"""Columns of text with no Python object for each row."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from geosim.scoring.arrays import Column, Ints, Mask

Bytes = NDArray[np.uint8]
Rows = Ints | Mask | slice

WIDEST = 64
_KEPT = np.tri(WIDEST + 1, WIDEST, -1, np.uint8) * np.uint8(255)
"""Row n starts with n bytes of all ones."""


@dataclass(frozen=True, slots=True, repr=False)
class Texts:
    """Spans of one buffer of UTF-8. An empty span is an absent value."""

    data: Bytes
    start: Ints
    size: Ints

    @staticmethod
    def of(texts: "Collection[str] | Texts | Coded") -> "Texts":
        if isinstance(texts, Texts):
            return texts
        if isinstance(texts, Coded):
            return Texts.of(texts.values)[texts.codes]
        if (joined := "".join(texts)).isascii():
            return Texts._laid(joined.encode(), texts)
        return Texts.of_bytes([text.encode(errors="surrogatepass") for text in texts])

    @staticmethod
    def of_bytes(values: Collection[bytes]) -> "Texts":
        return Texts._laid(b"".join(values), values)

    @staticmethod
    def _laid(data: bytes, values: Collection[Any]) -> "Texts":
        size = np.fromiter(map(len, values), np.int64, len(values))
        return Texts(np.frombuffer(data, np.uint8), size.cumsum() - size, size)

    @staticmethod
    def blank(rows: int) -> "Texts":
        return Texts(np.empty(0, np.uint8), *np.zeros((2, rows), np.int64))

    @staticmethod
    def join(parts: Sequence["Texts"]) -> "Texts":
        bases = np.cumsum([0, *(len(part.data) for part in parts)])
        start = np.concatenate([part.start + base for part, base in zip(parts, bases, strict=False)])
        return Texts(np.concatenate([part.data for part in parts]), start, np.concatenate([p.size for p in parts]))

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, rows: Rows) -> "Texts":
        return Texts(self.data, self.start[rows], self.size[rows])

    @property
    def given(self) -> Mask:
        return self.size > 0

    def replaced(self, rows: Ints | Mask, texts: "Texts") -> "Texts":
        if not len(texts):
            return self
        start, size = self.start.copy(), self.size.copy()
        start[rows], size[rows] = texts.start + len(self.data), texts.size
        return Texts(np.concatenate([self.data, texts.data]), start, size)

    def otherwise(self, other: "Texts") -> "Texts":
        """With the other column's text in each row that has none."""
        if other.data is self.data:
            start, size = np.where(self.given, self.start, other.start), np.where(self.given, self.size, other.size)
            return Texts(self.data, start, size)
        rows = ~self.given & other.given
        return self.replaced(rows, other[rows])

    def distinct_spans(self) -> tuple["Texts", Rows]:
        """Texts that no two rows share, and each row's among them. Rows share spans if they came from a `Coded`.

        No text may be empty.
        """
        if len(self.data) > len(self):
            return self, slice(None)
        size_at = np.zeros(len(self.data), np.int64)
        size_at[self.start] = self.size
        starts = size_at.nonzero()[0]
        return Texts(self.data, starts, size_at[starts]), ((size_at > 0).cumsum() - 1)[self.start]

    def containing(self, part: bytes) -> Mask:
        """Which texts hold a part of two bytes or more."""
        data = self.data[: max(len(self.data) - len(part) + 2, 1)]
        found = np.flatnonzero((data[:-1] == part[0]) & (data[1:] == part[1]))
        for at in range(2, len(part)):
            found = found[self.data[found + at] == part[at]]
        holds: Mask = found.searchsorted(self.start) < found.searchsorted(self.start + self.size - len(part), "right")
        return holds

    def folded_starts(self) -> NDArray[np.uint64]:
        """The first eight bytes of each text as a number, which is the same in either letter case."""
        return (self.padded(8) | np.uint8(0x20)).view(np.uint64)[:, 0]

    def translated(self, table: Bytes) -> "Texts":
        """Each byte replaced by its entry in a table. A text that has an entry 0, or is over WIDEST, is absent."""
        width = min(int(self.size.max(initial=1)), WIDEST)
        rows = table.take(self.windows(width))
        refused = (rows == 0) & _KEPT[:, :width].take(self.size, axis=0, mode="clip").astype(bool)
        size = self.size * (self.size <= WIDEST)
        size[refused.ravel().nonzero()[0] // width] = 0
        return Texts(rows.ravel(), np.arange(len(self)) * width, size)

    def prefixed(self, prefix: str) -> "Texts":
        head = Texts.of([prefix]).data
        rows = np.empty((len(self), len(head) + self.size.max(initial=1)), np.uint8)
        rows[:, : len(head)] = head
        rows[:, len(head) :] = self.windows(rows.shape[1] - len(head))
        return Texts(rows.ravel(), np.arange(len(self)) * rows.shape[1], self.size + len(head))

    def windows(self, width: int) -> Bytes:
        """So many bytes from each row's start, whatever lies beyond its end."""
        data = self.data
        if self.start.max(initial=0) + width > len(data):
            data = np.concatenate([data, np.zeros(width, np.uint8)])
        every: Column = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
        return every[self.start].view(np.uint8).reshape(len(self), width)

    def padded(self, width: int) -> Bytes:
        """The same, with zeros beyond each row's end."""
        rows = self.windows(width)
        rows &= _KEPT[:, :width].take(self.size, axis=0, mode="clip")
        return rows

    def encoded(self) -> list[bytes]:
        if not len(self):
            return []
        width = int(self.size.max(initial=1))
        if width <= WIDEST and np.count_nonzero(rows := self.padded(width)) == self.size.sum():
            values: list[bytes] = rows.view(f"S{width}").ravel().tolist()
            return values
        spans = map(slice, self.start.tolist(), (self.start + self.size).tolist())
        if self.size.sum() < len(self.data) // 8:
            return list(map(bytes, map(self.data.data.__getitem__, spans)))
        base: object = self.data.base
        whole = base if isinstance(base, bytes) and len(base) == len(self.data) else self.data.tobytes()
        return list(map(whole.__getitem__, spans))

    def tolist(self) -> list[str]:
        return [value.decode(errors="surrogatepass") for value in self.encoded()]


@dataclass(frozen=True, slots=True, repr=False)
class Coded:
    """A column of few distinct values, as indices into a list of them. The list may have spares and repeats."""

    codes: Ints
    values: Sequence[Any]

    @staticmethod
    def of(values: "Collection[Any] | Coded") -> "Coded":
        if isinstance(values, Coded):
            return values
        index = {value: code for code, value in enumerate(dict.fromkeys(values))}
        return Coded(np.fromiter(map(index.__getitem__, values), np.int64, len(values)), list(index))

    @staticmethod
    def same(value: object, rows: int) -> "Coded":
        return Coded(np.zeros(rows, np.int64), [value])

    @staticmethod
    def join(parts: Sequence["Coded"]) -> "Coded":
        bases = np.cumsum([0, *(len(part.values) for part in parts)])
        codes = np.concatenate([part.codes + base for part, base in zip(parts, bases, strict=False)])
        return Coded(codes, [value for part in parts for value in part.values])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def each(self, rule: Callable[[Any], object], dtype: DTypeLike) -> Column:
        """The rule's result for each row."""
        return np.fromiter(map(rule, self.values), dtype, len(self.values)).take(self.codes)

    def trimmed(self) -> "Coded":
        """The same with no spares."""
        used = np.bincount(self.codes) > 0
        return Coded(
            (used.cumsum() - 1).take(self.codes), list(map(self.values.__getitem__, used.nonzero()[0].tolist()))
        )

    def mapped(self, rule: Callable[[Any], object]) -> "Coded":
        """The rule's results, with no spares or repeats."""
        used = self.trimmed()
        results = Coded.of(list(map(rule, used.values)))
        return Coded(results.codes.take(used.codes), results.values)

    def otherwise(self, other: "Coded") -> "Coded":
        """With the other column's value in each row that has none."""
        if all(self.values):
            return self
        codes = np.where(self.each(bool, bool), self.codes, other.codes + len(self.values))
        return Coded(codes, [*self.values, *other.values])

"""Reads TCF and GPP strings, one at a time or by the column: in plain Python at first, and compiled if many come."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import is_null
from geosim.streams.wall.rules import limits
from geosim.streams.wall.rules.consent import findings, gpp, tcf
from geosim.streams.wall.rules.privacy import digits_of

COMPILED_FROM = 4_000
"""Plain Python reads so many distinct strings in about the time that the machine code takes to load."""


class ConsentStrings:
    def __init__(self, vendor: int | None) -> None:
        self._vendor = vendor or tcf.NO_VENDOR
        self._read_digits: Callable[[bytes, bool, int, int], int] = _read_in_python
        self._read_spans: Callable[..., Ints] | None = None
        self._read_cached = lru_cache(maxsize=COMPILED_FROM)(self._read)
        self._strings_read = 0

    def compile(self) -> None:
        """Loads the machine code now, so that no later string waits for it."""
        if self._read_spans is None:
            from geosim.streams.wall.reading.compiled import consent  # Importing numba takes a moment.

            self._read_digits, self._read_spans = consent.read_one, consent.read_column
            self._read_digits(b"", False, self._vendor, 0)
            self.read_column(Texts.of(["no string"]), is_gpp=False, beside=np.zeros(1, np.int64))

    def read(self, value: object, is_gpp: bool, beside: int = 0) -> int:
        """The findings of a GPP or a TCF string. `beside` are the findings of the signals sent with it."""
        if len(text := str(value)) > limits.PRIVACY_CHARS:
            return findings.BARRED if is_gpp else findings.TCF_DENIES
        return self._read_cached(text, is_gpp, beside & ~findings.ALL)

    def read_column(self, texts: Texts, is_gpp: bool, beside: Ints) -> Ints:
        found = np.zeros(len(texts), np.int64)
        rows = texts.given.nonzero()[0]
        if self._read_spans and len(rows):
            given = texts[rows]
            data = given.data.view()
            data.flags.writeable = False  # numba would compile once more for a writeable array.
            found[rows] = self._read_spans(data, given.start, given.size, is_gpp, self._vendor, beside[rows])
            rows = rows[found[rows] < 0]  # The machine code leaves unusual strings to `read`.
        others = zip(texts[rows].tolist(), beside[rows].tolist(), strict=True)
        found[rows] = [self.read(text, is_gpp, listed) for text, listed in others]
        return found

    def _read(self, text: str, is_gpp: bool, listed: int) -> int:
        if is_null(text):
            return 0
        self._strings_read += 1
        if self._strings_read == COMPILED_FROM:
            self.compile()
        return self._read_digits(digits_of(text), is_gpp, self._vendor, listed)


@cache
def consent_strings(vendor: int | None) -> ConsentStrings:
    """One reader for each vendor serves the whole process."""
    return ConsentStrings(vendor)


def _read_in_python(digits: bytes, is_gpp: bool, vendor: int, listed: int) -> int:
    return gpp.read(digits, vendor, listed) if is_gpp else tcf.read(digits, vendor)

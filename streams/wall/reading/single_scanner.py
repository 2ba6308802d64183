"""The scanner for a bidder, which meets requests one at a time."""

from contextlib import suppress
from functools import partial

import numpy as np

from geosim.streams.wall.reading import scanner
from geosim.streams.wall.reading.cells import CellScanner
from geosim.streams.wall.reading.compiled.machine import LANES, without_dispatch
from geosim.streams.wall.reading.compiled.one_request import ID_BYTES, PATHS, SPARE_CELLS, UNKNOWN, scan_one
from geosim.streams.wall.reading.compiled.scanning import LONGEST, MOST_CODES, NO_CODE, CodeTable
from geosim.streams.wall.rules.consent.tcf import NO_VENDOR


class SingleScanner:
    """It has working memory of its own, so each thread needs one."""

    def __init__(self, vendor: int | None) -> None:
        self._vendor = vendor or NO_VENDOR
        self._scanner = CellScanner(scanner.request_fields(coordinates=False))
        self._out = bytearray(ID_BYTES + LONGEST + LANES)
        self._forget_codes()

    def read(self, request: bytes) -> tuple[bytearray, int] | None:
        """The canonical id and the privacy findings of a usual request. None leaves the request to the decoder."""
        code, findings, size = self._scan(request)
        if size:
            return self._out[:size], findings
        self._learn(code, request)
        return None

    def _learn(self, code: int, request: bytes) -> None:
        if self._scanner.code_table.is_half_full:
            self._forget_codes()
        elif code != NO_CODE and code not in self._seen_codes:
            with suppress(ValueError):
                facts = scanner.facts_of_code(request)
                self._seen_codes.add(code)
                self._findings[code] = facts.findings if facts else UNKNOWN

    def _forget_codes(self) -> None:
        self._scanner.code_table = CodeTable.empty()
        self._findings = np.full(MOST_CODES, UNKNOWN)
        self._seen_codes: set[int] = set()
        columns = np.array([self._scanner.columns[path] for path in PATHS])
        cells = np.zeros((len(self._scanner.columns) + SPARE_CELLS, 1), np.int64)
        out = np.frombuffer(self._out, np.uint8)
        arguments = *self._scanner.tables, columns, cells, out, self._findings, self._vendor
        self._scan = partial(without_dispatch(scan_one, *arguments, b""), *arguments)

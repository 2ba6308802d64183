"""A block of a table's bid requests, as records for the wall's reader."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from geosim.scoring.arrays import Ints, Mask
from geosim.streams.files.tables import cells
from geosim.streams.files.tables.arrays import int_array
from geosim.streams.files.tables.json_writer import json_texts
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.reading.naming import paths

if TYPE_CHECKING:
    from geosim.streams.wall.reading.cells import CellScanner, RequestCells


class RequestRows:
    """The decoder gets rows as JSON, and the scanner as columns. So they meet the very rules that JSON does."""

    def __init__(self, columns: Mapping[paths.Path, pa.Array], malformed: Mask) -> None:
        rows = len(malformed)
        self._columns = {path: cells.plain(column) for path, column in columns.items() if column.null_count < rows}
        self._malformed = malformed

    def __getitem__(self, rows: Ints) -> Texts:
        """Some rows as JSON. A malformed one is empty."""
        if not len(rows):
            return Texts.blank(0)
        taken = int_array(rows)
        texts = json_texts({path: column.take(taken) for path, column in self._columns.items()}, len(rows))
        return Texts(texts.data, texts.start, np.where(self._malformed[rows], 0, texts.size))

    def encoded(self) -> list[bytes]:
        return self[np.arange(len(self._malformed))].encoded()

    def scanned_by(self, scanner: "CellScanner") -> tuple[Ints, "RequestCells"]:
        from geosim.streams.files.tables.request_cells import cells_and_groups  # It imports numba.

        rows = len(self._malformed)
        if (found := cells_and_groups(self._columns, rows, scanner.fields)) is None:
            return scanner.scan(self[np.arange(rows)])
        column_cells, groups = found
        _, first, group_of_row = np.unique(
            np.where(self._malformed, -1, groups), return_index=True, return_inverse=True
        )
        return scanner.scan(self[first])[0][group_of_row], column_cells

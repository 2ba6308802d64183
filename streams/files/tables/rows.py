"""What a table needs from each way of storing rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from geosim.scoring.arrays import Mask

BLOCK_ROWS = 65_536
PEEKED_ROWS = 200


@dataclass(slots=True)
class Block:
    lines: NDArray[np.int64]
    columns: dict[str, pa.Array]
    """By `fields.key`, or by whatever key they were asked for."""
    malformed: Mask

    def only(self, keep: Mask) -> "Block":
        if keep.all():
            return self
        columns = {key: column.filter(keep) for key, column in self.columns.items()}
        return Block(self.lines[keep], columns, self.malformed[keep])


class Rows(ABC):
    def __init__(self, name: str, names: Sequence[str], count: int | None = None) -> None:
        self.name = name
        self.names = list(names)
        """Of the columns. A struct's fields are columns of their own, with dotted names."""
        self.count = count
        """How many rows there are, if that is known beforehand."""
        self.notes: list[str] = []
        self.progress: float | None = None
        """Set where the bytes are not read in order."""

    @abstractmethod
    def peek(self, position: int) -> Sequence[str]:
        """A column's first `PEEKED_ROWS` values as text, with "" for none."""

    @abstractmethod
    def read(self, wanted: Mapping[str, int], whole: bool) -> Iterator[Block]:
        """The columns at some positions. Without `whole`, only the first block is needed, and no pipe is used up."""

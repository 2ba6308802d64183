"""One file, pipe or data frame on its way in, and what became of its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
import numpy as np

from geosim.scoring.arrays import Column
from geosim.scoring.slots import UNDATED
from geosim.streams.files.content import Content
from geosim.streams.files.source import Source, count_notes
from geosim.streams.model.answers import FailedSource, Receipt, SourceReceipt
from geosim.streams.model.loads import LoadedFile
from geosim.streams.model.sightings import Sightings, Verdict

LINES_SHOWN = 5

_LABELS = [verdict.label for verdict in Verdict]


@dataclass(eq=False)
class FileLoad:
    name: str
    record: LoadedFile
    origin: Content | Source | None = None
    """None once there is nothing more to read."""
    earlier: LoadedFile | None = None
    """The shorter file that this one has grown from."""
    may_be_cut: bool = False
    """Its last line has no line break."""
    finishes_a_line: bool = False
    """The earlier file's last line was taken as whole, and goes on here."""
    piped: bool = False
    repeated: bool = False
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    next_line: int = 0
    """Where the next frames start."""
    _counts: Column = field(default_factory=lambda: np.zeros(len(Verdict), np.int64))
    _lines: dict[str, list[int]] = field(default_factory=dict)
    _undated: int = 0

    def __post_init__(self) -> None:
        self.next_line = self.record.start
        if self.repeated:
            self._counts[: len(self.record.counts)] = self.record.counts

    def count(self, sightings: Sightings, verdict: Column) -> None:
        """`verdict` has the store's last word on each event."""
        counts = np.bincount(verdict, minlength=len(Verdict))
        self._counts += counts
        self._undated += int(np.count_nonzero(sightings.slot[sightings.verdict == Verdict.ACCEPT.value] == UNDATED))
        for reason in counts[1:].nonzero()[0] + 1:
            lines = self._lines.setdefault(_LABELS[reason], [])
            lines += np.unique(sightings.offset[verdict == reason])[: LINES_SHOWN - len(lines)].tolist()

    def hold_back(self, line: Sightings) -> None:
        """Counts a dropped last line that may be half written, and leaves it to be read again if the file grows."""
        self.count(line, line.verdict)
        unfinished = line.exchanges[line.exchange[0]], Verdict(line.verdict[0])
        self.record = msgspec.structs.replace(self.record, unfinished=unfinished)

    def completed(self) -> LoadedFile:
        counts = np.trim_zeros(self._counts, "b").tolist()
        return msgspec.structs.replace(self.record, end=self.next_line, counts=counts)

    def receipt(self) -> SourceReceipt:
        counts = self._counts.tolist()
        dropped = {label: count for label, count in zip(_LABELS[1:], counts[1:], strict=True) if count}
        notes = (
            self.notes if self.repeated else [*self._growth_notes(), *count_notes(counts, self._undated), *self.notes]
        )
        resumed_at = self.record.start if self.earlier else None
        return SourceReceipt(
            self.name, self.repeated, self._lines, notes, sum(counts), counts[Verdict.ACCEPT], dropped, resumed_at
        )

    def _growth_notes(self) -> Iterable[str]:
        if self.finishes_a_line:
            yield f"Line {self.record.start - 1} was loaded half written, so only a refusal in it is added."
        if self.record.unfinished:
            yield "Its last line may be half written, so it will be read again if the file grows."


def receipt_of(loads: Iterable[FileLoad]) -> Receipt:
    total = Receipt()
    for load in loads:
        if load.error:
            total.failed.append(FailedSource(load.name, load.error))
            continue
        total.sources.append(source := load.receipt())
        total.read += source.read
        total.accepted += source.accepted
        for reason, count in source.dropped.items():
            total.dropped[reason] = total.dropped.get(reason, 0) + count
    return total

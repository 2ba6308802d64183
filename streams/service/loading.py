"""Loads files and data frames, into an embedded store or a cluster's row topic, each exactly once.

A source is named by its content, and its line numbers are its offsets. So the shards' marks drop
whatever an interrupted load had stored already, and running it again finishes it.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Protocol

import msgspec
import numpy as np

from geosim.scoring.slots import SLOT_MS, UNDATED
from geosim.streams.files.prefetch import prefetched
from geosim.streams.files.source import FileOptions, Source
from geosim.streams.model import frames
from geosim.streams.model.answers import Receipt, SourceReceipt
from geosim.streams.model.entries import Load
from geosim.streams.model.settings import option_name, wall_summary
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.control_writer import ControlWriter
from geosim.streams.wall import probation
from geosim.streams.wall.wall import Wall

LINES_SHOWN = 5

Progress = Callable[[Source], None]


class Sink(ControlWriter, Protocol):
    def oldest(self, arriving: Sightings) -> int:
        """The first slot of the window, once these sightings are in."""

    async def deliver(self, addressed: Iterable[tuple[int, frames.Frame]]) -> None: ...


async def load(
    sink: Sink, sources: Iterable[Source], options: FileOptions, wall: WallSettings, progress: Progress | None
) -> Receipt:
    total = Receipt()
    for source in sources:
        receipt = await _load_one(sink, source, options, wall, progress)
        total.read += receipt.read
        total.accepted += receipt.accepted
        total.dropped = dict(Counter(total.dropped) + Counter(receipt.dropped))
        total.sources += receipt.sources
    return total


async def _load_one(
    sink: Sink, source: Source, options: FileOptions, wall: WallSettings, progress: Progress | None
) -> Receipt:
    entry = _plan(sink, source, options, wall)
    if entry.receipt:
        again = [msgspec.structs.replace(old, name=source.name, repeated=True) for old in entry.receipt.sources]
        return msgspec.structs.replace(entry.receipt, sources=again)

    tally, start, malformed = _Tally(), 0, 0
    for sightings in prefetched(source.sightings(Wall(sink.secret, wall), sink.clock()), piped=source.piped):
        if not len(sightings):
            continue
        if (malformed := probation.after(malformed, sightings)) >= probation.LIMIT:
            raise GeosimError(
                f"The first {probation.LIMIT:,} events of {source.name} are all malformed, so it was not loaded: "
                "`geosim check` shows how it is read."
            )
        accepted = sightings.verdict == Verdict.ACCEPT
        if sink.settings.window and len(undated := sightings.offset[accepted & (sightings.slot == UNDATED)]):
            raise GeosimError(
                f"Line {undated[0]} of {source.name} has no time, which a window needs: date such rows with --time."
            )
        if not start:
            await sink.write([sink.control.winning(entry)])
        oldest, end = sink.oldest(sightings), int(sightings.offset[-1]) + 1
        name, shards = f"file/{entry.source}/{entry.attempt}", sink.settings.partitions
        await sink.deliver(
            frames.to_frames(sightings, name, start, end, shards=shards, arrived=sink.clock() // SLOT_MS, oldest=oldest)
        )
        start = end
        last_word = sink.control.erasures.verdicts(sightings.device, sightings.slot, oldest)
        tally.add(sightings, np.where(accepted, last_word, sightings.verdict))
        if progress:
            progress(source)

    # The stored receipt has no file name, which could be anybody's id.
    await sink.write([sink.control.winning(msgspec.structs.replace(entry, receipt=tally.receipt("", source.notes)))])
    return tally.receipt(source.name, source.notes)


def _plan(sink: Sink, source: Source, options: FileOptions, wall: WallSettings) -> Load:
    """The control entry for loading a source: the earlier one, unless other options may be tried."""
    given = {"column": sorted(options.columns.items()), "time_format": options.time_format, "time": options.time}
    new = Load(source.identity, {k: str(v) for k, v in (given | wall_summary(wall)).items()}, 0, version=(0, 0))
    if (old := sink.control.load(source.identity)) is None:
        return new
    changed = [name for name, value in old.options.items() if new.options.get(name) != value]
    if not changed:
        return old
    if old.receipt and not old.receipt.accepted:
        return msgspec.structs.replace(new, attempt=old.attempt + 1)
    if not old.receipt and sink.settings.window and changed == ["time"] and old.options["time"] == str(None):
        return msgspec.structs.replace(new, attempt=old.attempt)  # It stopped before its first undated row.
    raise GeosimError(
        f"{source.name} was loaded before with another {option_name(changed[0])}, and loading it both ways would "
        "count it twice: use the same options, or a new store."
    )


class _Tally:
    def __init__(self) -> None:
        self._counts = np.zeros(len(Verdict), np.int64)
        self._lines: dict[str, list[int]] = {}

    def add(self, sightings: Sightings, verdict: np.typing.NDArray[np.uint8]) -> None:
        counts = np.bincount(verdict, minlength=len(Verdict))
        self._counts += counts
        for reason in Verdict:
            if reason and counts[reason]:
                lines = self._lines.setdefault(reason.label, [])
                lines += np.unique(sightings.offset[verdict == reason])[: LINES_SHOWN - len(lines)].tolist()

    def receipt(self, name: str, notes: list[str]) -> Receipt:
        counts = self._counts.tolist()
        dropped = {reason.label: counts[reason] for reason in Verdict if reason and counts[reason]}
        return Receipt(sum(counts), counts[Verdict.ACCEPT], dropped, [SourceReceipt(name, False, self._lines, notes)])

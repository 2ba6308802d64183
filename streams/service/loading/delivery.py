"""Sends files' sightings to the shards, and keeps the control log's record of them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

import msgspec
import numpy as np

from geosim.scoring.slots import LAST_SLOT, SLOT_MS, SLOTS_A_DAY, Span
from geosim.streams.model import frames
from geosim.streams.model.entries import Entry, LoadBatch
from geosim.streams.model.loads import LoadedFile
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.service.control_writer import ControlWriter
from geosim.streams.service.loading.file_load import FileLoad
from geosim.streams.service.loading.reading import Part
from geosim.streams.store.load_history import Recorded
from geosim.streams.wall.wall import joined

FILES_AN_ENTRY = 3000
"""So many records fit one Kafka message."""
KEPT_SLOTS = 7 * SLOTS_A_DAY
"""A file is remembered this much longer than its rows, and afresh whenever a later load meets it after that."""


class Sink(ControlWriter, Protocol):
    def span(self) -> Span:
        """The window."""

    def oldest(self, arriving: Sightings) -> int:
        """The first slot of the window, once these sightings are in."""

    async def announce(self, entries: Sequence[Entry]) -> None:
        """`write`, with no wait for the frames delivered before."""

    async def deliver(self, addressed: Iterable[tuple[int, frames.Frame]]) -> None: ...


class Delivery:
    def __init__(self, sink: Sink, options: dict[str, str]) -> None:
        self._sink = sink
        self._options = options
        self._announced: set[FileLoad] = set()

    async def deliver(self, parts: Sequence[Part]) -> None:
        sink = self._sink
        oldest = sink.oldest(joined([part.sightings for part in parts]) if parts[1:] else parts[0].sightings)
        # A file is noted before its first frame, so that an interrupted load is finished with the same options.
        if new := [part.load for part in parts if not part.load.piped and part.load not in self._announced]:
            entries = self._batches([load.record for load in new], self._options)
            await sink.announce(entries + self._rewritten(filter(None, map(self._no_longer_unfinished, new))))
            self._announced.update(new)
        parts = [part._replace(sightings=kept) for part in parts if len(kept := _less_cut_line(part))]
        await sink.deliver(frame for part in parts for frame in self._frames(part.load, part.sightings, oldest))
        for load, sightings, *_ in parts:
            last_word = sink.control.erasures.verdicts(sightings.device, sightings.slot, oldest)
            load.count(sightings, np.where(sightings.verdict == Verdict.ACCEPT.value, last_word, sightings.verdict))

    async def complete(self, loads: Sequence[FileLoad]) -> None:
        """Makes all frames durable, and records their files as loaded. With nothing new, it writes nothing."""
        completed = [load.completed() for load in loads if load in self._announced and not load.error]
        stamps = {load.record.stamp for load in loads} - {""}
        renewed = self._rewritten(filter(None, (self._renewed(load, stamps) for load in loads)))
        await self._sink.write(self._batches(completed, self._options) + renewed)
        sources = [file.source for file in completed] + [load.record.source for load in loads if load.piped]
        for start in range(0, len(sources), FILES_AN_ENTRY):
            frame = frames.finishing(tuple(sources[start : start + FILES_AN_ENTRY]), self._sink.clock() // SLOT_MS)
            await self._sink.deliver((shard, frame) for shard in range(self._sink.settings.partitions))

    def _no_longer_unfinished(self, load: FileLoad) -> Recorded | None:
        """The record of the file that this one grew from, if that had a last line which is now read again."""
        known = self._sink.control.loads.find(load.earlier.identity) if load.earlier else None
        if not known or not known.file.unfinished:
            return None
        return known._replace(file=msgspec.structs.replace(known.file, unfinished=None))

    def _renewed(self, load: FileLoad, stamps_met: set[str]) -> Recorded | None:
        """The record of a file that was met again, if it has moved or is about to expire."""
        if not load.repeated or not (known := self._sink.control.loads.find(load.record.identity)):
            return None
        has_moved = load.record.stamp and known.file.stamp not in stamps_met
        if not has_moved and known.batch.until >= self._sink.span().last:
            return None
        return known._replace(file=msgspec.structs.replace(known.file, stamp=load.record.stamp))

    def _rewritten(self, records: Iterable[Recorded]) -> list[Entry]:
        """Each keeps the options that it was loaded with."""
        by_options: dict[tuple[tuple[str, str], ...], list[LoadedFile]] = {}
        for file, batch in records:
            by_options.setdefault(tuple(batch.options.items()), []).append(file)
        return [entry for options, files in by_options.items() for entry in self._batches(files, dict(options))]

    def _frames(self, load: FileLoad, sightings: Sightings, oldest: int) -> Iterator[tuple[int, frames.Frame]]:
        start, load.next_line = load.next_line, int(sightings.offset[-1]) + 1
        known = self._sink.control.loads.find(load.record.identity)
        if known and known.file.is_complete and known.file.attempt == load.record.attempt:
            return iter(())  # Another loader has finished it, and the shards may have let its marks go.
        shards, arrived = self._sink.settings.partitions, self._sink.clock() // SLOT_MS
        source = load.record.source
        return frames.to_frames(sightings, source, start, load.next_line, shards=shards, arrived=arrived, oldest=oldest)

    def _batches(self, files: list[LoadedFile], options: dict[str, str]) -> list[Entry]:
        newest = self._sink.control.loads.newest
        version = max((self._sink.clock(), 0), (newest[0], newest[1] + 1))
        until = min(self._sink.span().last + KEPT_SLOTS, LAST_SLOT)
        return [
            LoadBatch(f"{version[0]}.{version[1]}.{some[0].identity[:8]}", options, some, until, version=version)
            for some in (files[start : start + FILES_AN_ENTRY] for start in range(0, len(files), FILES_AN_ENTRY))
        ]


def _less_cut_line(part: Part) -> Sightings:
    """A last line that has no line break and is dropped may be half written."""
    load, sightings, is_last, _ = part
    is_dropped = sightings.verdict[-1] != Verdict.ACCEPT and not sightings.refusal[-1]
    is_alone = len(sightings) == 1 or sightings.offset[-2] < sightings.offset[-1]
    if not (is_last and load.may_be_cut and is_dropped and is_alone):
        return sightings
    load.hold_back(sightings[-1:])
    return sightings[:-1]

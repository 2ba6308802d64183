"""Planned files as batches of sightings. Small ones that are alike are read as one."""

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np

from geosim.scoring.slots import UNDATED
from geosim.streams.files.bundles import BUNDLE_BYTES, SmallFile, open_bundle
from geosim.streams.files.content import Content
from geosim.streams.files.prefetch import prefetched
from geosim.streams.files.source import FileOptions, Source, open_source
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.loading.file_load import FileLoad
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.unreadable_sources import UNREADABLE_FROM, leading_malformed
from geosim.streams.wall.wall import Wall, joined

BUNDLE_FILES = 1000

_MISREAD = (Verdict.MALFORMED, Verdict.NO_DEVICE, Verdict.NO_LOCATION)


class Part(NamedTuple):
    load: FileLoad
    sightings: Sightings
    """With the file's own line numbers."""
    is_last: bool
    share: float = 0
    """How much of the file is read, if it is not the last part."""


@dataclass(frozen=True)
class Reading:
    options: FileOptions
    wall: WallSettings
    secret: Secret
    now_ms: int
    needs_times: bool

    @cached_property
    def _wall(self) -> Wall:
        return Wall(self.secret, self.wall)

    def batches(self, loads: Iterable[FileLoad]) -> Generator[list[Part], None, None]:
        """A batch is of one file, or of a bundle of them. A file that cannot be read gets an `error`."""
        bundle: dict[FileLoad, SmallFile] = {}
        likeness, size = None, 0
        for load in loads:
            small = _as_small_file(load)
            is_full = size > BUNDLE_BYTES or len(bundle) == BUNDLE_FILES
            if bundle and (not small or small.likeness != likeness or is_full):
                yield from self._bundled(bundle)
                bundle, size = {}, 0
            if small:
                bundle[load], likeness, size = small, small.likeness, size + small.size
            else:
                yield from prefetched(self._alone(load), piped=load.piped)
        if bundle:
            yield from self._bundled(bundle)

    def _alone(self, load: FileLoad) -> Iterator[list[Part]]:
        origin, load.origin = load.origin, None
        assert origin
        try:
            source = origin if isinstance(origin, Source) else open_source(origin, self.options)
            batches = self._checked(source)
            if load.record.start and isinstance(origin, Content):
                batches = _new_lines(batches, origin, load)
            # Only the last batch can end in a cut line. A pipe does not grow, and its next batch may be long in coming.
            for batch, is_last in zip(batches, repeat(False)) if load.piped else _with_is_last(batches):
                yield [Part(load, batch, is_last, 0 if is_last else source.progress or 0)]
            load.notes += source.reading_notes
        except GeosimError as error:
            load.error = str(error)

    def _bundled(self, files: dict[FileLoad, SmallFile]) -> Iterator[list[Part]]:
        parts = self._read_together(files) if len(files) > 1 else []
        if parts:
            yield parts
        for load in files:
            if load.origin:
                yield from self._alone(load)

    def _read_together(self, files: dict[FileLoad, SmallFile]) -> list[Part]:
        """It leaves out any file that may need a message of its own."""
        try:
            source = open_bundle(list(files.values()), self.options)
            batches = list(self._checked(source))
        except GeosimError:
            return []
        notes = source.reading_notes
        if not batches or any(re.search(r"line \d", note) for note in notes):
            return []
        whole, parts = joined(batches), []
        lines_before = np.cumsum([0, *(file.length for file in files.values())])
        bounds = whole.offset.searchsorted(lines_before, "right").tolist()
        is_understood = ~np.isin(whole.verdict, _MISREAD)
        for load, before, (first, last) in zip(files, lines_before, pairwise(bounds), strict=False):
            if is_understood[first:last].any():
                whole.offset[first:last] -= before
                load.origin, load.notes = None, [*load.notes, *notes]
                parts.append(Part(load, whole[first:last], True))
        return parts

    def _checked(self, source: Source) -> Iterator[Sightings]:
        malformed = 0
        for sightings in source.sightings(self._wall, self.now_ms):
            if (malformed := leading_malformed(malformed, sightings)) >= UNREADABLE_FROM:
                raise GeosimError(
                    f"The first {UNREADABLE_FROM:,} events of {source.name} are all malformed, so it was not loaded: "
                    "`geosim check` shows how it is read."
                )
            is_undated = (sightings.verdict == Verdict.ACCEPT.value) & (sightings.slot == UNDATED)
            if self.needs_times and len(undated := sightings.offset[is_undated]):
                raise GeosimError(
                    f"Line {undated[0]} of {source.name} has no time, which a window needs: date such rows with --time."
                )
            yield sightings


def _as_small_file(load: FileLoad) -> SmallFile | None:
    """None for what must be read alone."""
    if not isinstance(load.origin, Content) or load.record.start or load.piped or not load.origin.is_small:
        return None
    small = SmallFile(load.origin)
    return small if small.likeness else None


def _with_is_last(batches: Iterator[Sightings]) -> Iterator[tuple[Sightings, bool]]:
    for batch, following in pairwise(chain(batches, [None])):
        assert batch is not None
        yield batch, following is None


def _new_lines(batches: Iterator[Sightings], content: Content, load: FileLoad) -> Iterator[Sightings]:
    """Those of a file that has grown."""
    start = load.record.start
    content.skip(load.earlier.size if load.earlier else 0)
    for sightings in batches:
        line = content.line_numbers(sightings.offset)
        is_late_refusal = sightings.refusal & (line == start - 1) & load.finishes_a_line
        new = replace(sightings, offset=np.maximum(line, start))[(line >= start) | is_late_refusal]
        if len(new):
            yield new

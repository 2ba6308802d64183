"""What is left to load of each file: all of it, nothing, or the lines that it has gained."""

import secrets
from collections.abc import Collection, Iterator, Sequence

import msgspec

from geosim.streams.files.content import Content
from geosim.streams.files.fingerprint import Fingerprint, Prefix, fingerprint, identities
from geosim.streams.files.listing import File
from geosim.streams.files.source import FileOptions, Source
from geosim.streams.model.loads import LoadedFile
from geosim.streams.model.settings import RESTRICTIONS, option_name, wall_summary
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.control_writer import ControlWriter
from geosim.streams.service.loading.file_load import FileLoad
from geosim.streams.store.load_history import Recorded
from geosim.streams.wall.reading.naming.names import IGNORED

SETTLED_MS = 3000
"""A file that changed more lately could change again and keep its time, so it gets no stamp."""


def options_given(options: FileOptions, wall: WallSettings) -> dict[str, str]:
    """Those that are not at their defaults, as text."""
    return _less_defaults(_as_text(options, wall))


def _as_text(options: FileOptions, wall: WallSettings) -> dict[str, str]:
    reading = msgspec.structs.asdict(options)
    # Dismissing a column that only new files have must not block the files that were loaded before.
    reading["column"] = sorted(column for column in reading.pop("columns").items() if column[0] != IGNORED)
    return {name: str(value) for name, value in (reading | wall_summary(wall)).items()}


_DEFAULTS = _as_text(FileOptions(), WallSettings())


def _less_defaults(options: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in options.items() if value != _DEFAULTS.get(name, value)}


class Planner:
    """Plans in rounds. A file that repeats or continues one of the same round waits for the next."""

    def __init__(self, sink: ControlWriter, options: dict[str, str], inputs: Sequence[File | Source]) -> None:
        self._sink = sink
        self._options = options
        self._tried: dict[str, FileLoad] = {}
        """By identity."""
        self._this_round: set[str] = set()
        self._sizes: dict[str, set[int]] = {}
        """Of this round's files, by opening."""
        self.waiting = list(inputs)
        self._unknown_bytes = sum(file.size or 0 for file in self.unknown_files())

    def unknown_files(self) -> list[File]:
        """The waiting files that must at least be looked into."""
        files = (one for one in self.waiting if isinstance(one, File))
        return [file for file in files if not self._sink.control.loads.find_stamp(self._stamp(file))]

    def round(self) -> Iterator[FileLoad]:
        inputs, self.waiting, self._this_round = self.waiting, [], set()
        for given in inputs:
            try:
                load = self._for_file(given) if isinstance(given, File) else self._for_frame(given)
            except GeosimError as error:
                load = FileLoad(given.name, LoadedFile(""), error=str(error))
            # What was tried in an earlier round and left no record, as an empty file does, holds up no other.
            if load and load.origin and load.record.identity not in self._tried:
                self._tried[load.record.identity] = load
                self._this_round.add(load.record.identity)
                self._sizes.setdefault(load.record.opening, set()).add(load.record.size)
            if load:
                yield load

    def _for_frame(self, source: Source) -> FileLoad:
        new = FileLoad(source.name, LoadedFile(source.identity), source)
        return self._again(new, known) if (known := self._sink.control.loads.find(source.identity)) else new

    def _for_file(self, file: File) -> FileLoad | None:
        content = Content(file)
        if content.piped:
            return FileLoad(file.name, LoadedFile(secrets.token_hex(16)), content, piped=True)
        stamp = self._stamp(file)
        known = self._sink.control.loads.find_stamp(stamp)
        if known and known.file.is_complete and not self._may_retry(known):
            return self._again(FileLoad(file.name, known.file), known)

        found = fingerprint(content, self._sizes_of)
        content.load_bytes = self._unknown_bytes * found.size // (file.size or 1)  # If all unpack as this one does.
        for prefix in [Prefix(found.digest, found.size, False), *found.prefixes]:
            names = identities(prefix.digest, file)
            if not self._this_round.isdisjoint(names):
                self.waiting.append(file)
                return None
            if known := next(filter(None, map(self._sink.control.loads.find, names)), None):
                return self._after(known, prefix, _whole(content, found, stamp), content)
        return _whole(content, found, stamp)

    def _after(self, known: Recorded, prefix: Prefix, new: FileLoad, content: Content) -> FileLoad:
        """`known` is the record of a start of the new file, or of all of it."""
        earlier = known.file
        if not earlier.is_complete and (tried := self._tried.get(earlier.identity)):
            raise GeosimError(tried.error or f"{new.name} is being loaded by another command.")
        if prefix.size == new.record.size:
            return self._again(new, known)
        if earlier.end is None:  # That load is finished first, so that its marks drop what it had stored.
            self.waiting.append(content.file)
            start = Content(content.file, limit=earlier.size)
            return self._again(_whole(start, fingerprint(start), ""), known)
        if self._may_retry(known):
            return new
        # In a file of one line, events are numbered by position.
        was_one_line = b"\n" not in content.head[: earlier.size].rstrip() and b"\n" in content.head.rstrip()
        start_line = min(earlier.end, 2) if was_one_line and earlier.size < len(content.head) else earlier.end
        new.record, new.next_line = msgspec.structs.replace(new.record, start=start_line), start_line
        new.earlier, new.finishes_a_line = earlier, prefix.splits_a_line and not earlier.unfinished
        return new

    def _again(self, new: FileLoad, known: Recorded) -> FileLoad:
        """The same content as before: it is passed over, finished, or tried with other options."""
        old, changed = known.file, self._changed(known)
        blocking = [name for name in changed if name not in RESTRICTIONS]
        if self._may_retry(known):
            new.record = msgspec.structs.replace(new.record, identity=old.identity, attempt=old.attempt + 1)
            return new
        # A load into a window stops before its first undated row, which is the first that --time bears on.
        was_undated = blocking == ["time"] and "time" not in _less_defaults(known.batch.options)
        if blocking and not (was_undated and self._sink.settings.window and not old.is_complete):
            raise GeosimError(
                f"{new.name} was loaded before with another {option_name(blocking[0])}, and loading it both ways "
                "would count it twice: use the same options, or a new store."
            )
        record = msgspec.structs.replace(old, stamp=new.record.stamp)
        if not old.is_complete:
            new.record, new.next_line = record, old.start
            return new
        notes = [f"It was loaded with another {option_name(name)}, and its rows stay as they are." for name in changed]
        return FileLoad(new.name, record, repeated=True, notes=notes)

    def _may_retry(self, known: Recorded) -> bool:
        """A file that gave nothing may be read afresh with other options."""
        file = known.file
        gave_nothing = file.is_complete and not file.start and not any(file.counts[: Verdict.ACCEPT + 1])
        return gave_nothing and bool(self._changed(known))

    def _changed(self, known: Recorded) -> list[str]:
        before = _less_defaults(known.batch.options)
        return [name for name in before | self._options if before.get(name) != self._options.get(name)]

    def _sizes_of(self, opening: str) -> Collection[int]:
        return {*self._sink.control.loads.sizes(opening), *self._sizes.get(opening, ())}

    def _stamp(self, file: File) -> str:
        if not file.address or self._sink.clock() < file.changed_ns // 1_000_000 + SETTLED_MS:
            return ""
        return self._sink.secret.locations.key_bytes(ascii((file.address, file.size, file.changed_ns))).hex()


def _whole(content: Content, found: Fingerprint, stamp: str) -> FileLoad:
    record = LoadedFile(identities(found.digest, content.file)[0], found.size, found.opening, stamp=stamp)
    is_text = b"\0" not in content.head[:1000]
    return FileLoad(content.name, record, content, may_be_cut=is_text and not found.ends_with_line_break)

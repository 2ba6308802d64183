"""The files that have been loaded, as the control log's entries tell."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from geosim.streams.model.entries import LoadBatch
from geosim.streams.model.loads import LoadedFile
from geosim.streams.model.sightings import Verdict


class Recorded(NamedTuple):
    file: LoadedFile
    batch: LoadBatch

    @property
    def rank(self) -> tuple[object, ...]:
        """Of two records of one file, the higher counts."""
        return self.file.attempt, self.file.is_complete, self.batch.version, self.batch.subject


class _Index:
    def __init__(self, batches: Collection[LoadBatch]) -> None:
        self.by_identity: dict[str, Recorded] = {}
        self.identities: dict[str, str] = {}
        """Each file's identity, by its `stamp`."""
        self.sizes: dict[str, set[int]] = {}
        """The sizes at which files were loaded, by their `opening`."""
        self.current_files: dict[str, int] = {}
        """How many of each batch's records count, by its subject."""
        for batch in batches:
            self.add(batch)

    def add(self, batch: LoadBatch) -> None:
        self.current_files[batch.subject] = 0
        for file in batch.files:
            new, old = Recorded(file, batch), self.by_identity.get(file.identity)
            if old and old.rank >= new.rank:
                continue
            if old:
                self.current_files[old.batch.subject] -= 1
            self.current_files[batch.subject] += 1
            self.by_identity[file.identity], self.identities[file.stamp] = new, file.identity
            self.sizes.setdefault(file.opening, set()).add(file.size)


class LoadHistory:
    def __init__(self) -> None:
        self._batches: dict[str, LoadBatch] = {}
        self.newest = (0, 0)
        """The highest version of any batch."""

    @cached_property
    def _index(self) -> _Index:
        """Built on first use, as only loads need it."""
        return _Index(self._batches.values())

    def add(self, batch: LoadBatch) -> None:
        if batch.subject in self._batches:
            self.delete(batch.subject)
        self._batches[batch.subject] = batch
        self.newest = max(self.newest, batch.version)
        if "_index" in vars(self):
            self._index.add(batch)

    def delete(self, subject: str) -> None:
        del self._batches[subject]
        if "_index" in vars(self) and self._index.current_files.pop(subject):
            del self._index

    def find(self, identity: str) -> Recorded | None:
        return self._index.by_identity.get(identity)

    def find_stamp(self, stamp: str) -> Recorded | None:
        return self.find(self._index.identities.get(stamp, "")) if stamp else None

    def sizes(self, opening: str) -> Collection[int]:
        return self._index.sizes.get(opening, ())

    def obsolete(self, first_slot: int) -> list[str]:
        """The subjects of the batches that later ones have replaced, or that the window has left behind."""
        return [
            subject
            for subject, batch in self._batches.items()
            if not self._index.current_files[subject] or batch.until < first_slot
        ]

    def unfinished_lines(self) -> Iterator[tuple[str, Verdict]]:
        """The exchange and verdict of each last line that waits for its file to grow."""
        for batch in self._batches.values():
            for file in batch.files:
                if file.unfinished and self._index.by_identity[file.identity].file is file:
                    yield file.unfinished

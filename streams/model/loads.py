"""What the control log remembers of a loaded file. It holds no name, which could be anybody's id."""

import msgspec

from geosim.streams.model.sightings import Verdict


class LoadedFile(msgspec.Struct, frozen=True, array_like=True, gc=False):
    identity: str
    """A hash of its decompressed bytes, and of any columns that its folders hold."""
    size: int = 0
    opening: str = ""
    """A short hash of its first bytes. With the size, it finds the file once it has grown. A data frame has neither."""
    attempt: int = 0
    """Goes up when a load that accepted nothing is repeated with other options."""
    start: int = 0
    """The lines before this one came with an earlier, shorter state of the file."""
    end: int | None = None
    """The line to resume from if it grows. None until all of it is stored."""
    counts: list[int] = []
    """Its events by verdict, less the zeros at the end."""
    unfinished: tuple[str, Verdict] | None = None
    """The exchange and verdict of a dropped last line that has no line break. No shard has counted it."""
    stamp: str = ""
    """A keyed hash of its path, size and time of change, by which it is known without being read."""

    @property
    def is_complete(self) -> bool:
        return self.end is not None

    @property
    def source(self) -> str:
        """Its name in frames and marks."""
        return f"file/{self.identity}/{self.attempt}"

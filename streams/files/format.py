"""What a source needs from each kind of file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from geosim.streams.files.dates import FileTimes, Samples
from geosim.streams.wall.rules.verdicts import Judged, Rules

SAMPLE = 1_000
"""How many leading events are inspected before any is loaded."""
SCANNED_FROM_BYTES = 200 << 20
"""Past so much JSON, the scanner saves more time than it takes to load."""


class Format(ABC):
    def __init__(self) -> None:
        self.notes: list[str] = []
        self.header: list[str] = []
        """The names of the columns, or the keys of the first events."""
        self.names: dict[str, str] = {}
        """The name of each of those that is read, by `fields.key`."""
        self.undated = False
        """Whether events without a time are known to be there, after `inspect`."""
        self.has_requests = False
        self.has_flat_rows = False
        self.has_signals = False
        """Whether flat rows have carried any privacy field."""

    @property
    def progress(self) -> float | None:
        """None for a format that reads its bytes in order."""
        return None

    @abstractmethod
    def inspect(self, needs_location: bool) -> None:
        """Raises GeosimError for whatever is known to spoil the whole file."""

    @abstractmethod
    def first_request(self) -> bytes | None:
        """The first event as JSON, unless it is flat. It shows why a whole file is malformed."""

    @abstractmethod
    def times(self, whole: bool) -> Samples:
        """The times as given, of the leading events or of all."""

    @abstractmethod
    def judged(self, rules: Rules, times: FileTimes, now_ms: int, undated: float) -> Iterator[Judged]:
        """All events in order. `undated` is the time of those without one, or NaN."""

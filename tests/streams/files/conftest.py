import pytest

from geosim.streams.files import format
from geosim.streams.files.source import FileOptions, open_sources
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.wall import Wall, joined


class Desk:
    """Saves content under a name that says nothing of its format, and reads it back."""

    now = 1_790_000_000_000
    secret = Secret("ab" * 32)

    def __init__(self, folder):
        self.path = folder / "events"

    def save(self, content):
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.path

    def open(self, content, **options):
        [source] = open_sources([self.save(content)], FileOptions(**options))
        return source

    def check(self, content, **options):
        checked = self.open(content, **options).check(WallSettings(), self.now)
        return [(event.line, event.verdict, event.device, event.location) for event in checked]

    def batches(self, source, **settings):
        return list(source.sightings(Wall(self.secret, WallSettings(**settings)), self.now))

    def load(self, source, **settings):
        return joined(self.batches(source, **settings))

    def rows(self, source, **settings):
        loaded = self.load(source, **settings)
        columns = loaded.verdict, loaded.device, loaded.location, loaded.slot, loaded.count
        return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.fixture(params=["small", "large"])
def desk(tmp_path, request, monkeypatch):
    """Every test runs again with its JSON read as a large file's is."""
    if request.param == "large":
        monkeypatch.setattr(format, "SCANNED_FROM_BYTES", 0)
    return Desk(tmp_path)

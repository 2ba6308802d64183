"""An embedded store, for callers that are not async."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from geosim.streams.model import calls
from geosim.streams.model.answers import Receipt
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.service import dispatch
from geosim.streams.service.client import Client

# The readers take longer to import than a query takes to answer, so only loading imports them.
if TYPE_CHECKING:
    from geosim.streams.files.source import FileOptions, Source
    from geosim.streams.service.loading import Progress

T = TypeVar("T")


class Store(Client):
    _page_links = calls.MOST_PAGE_LINKS

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def ingest(
        self,
        source: Any,
        *,
        columns: Mapping[str, str] | None = None,
        time_format: str | None = None,
        time: str | None = None,
        wall: WallSettings | None = None,
    ) -> Receipt:
        """Loads a pandas, polars or pyarrow data frame, a file or folder, or a list of files."""
        from geosim.streams.files.source import FileOptions, frame_source, open_sources

        options = FileOptions(columns=dict(columns or {}), time_format=time_format, time=time)
        paths = [source] if isinstance(source, str | Path) else source
        sources = open_sources(paths, options) if isinstance(paths, list | tuple) else [frame_source(source, options)]
        return self.load(sources, options, wall or WallSettings())

    def load(
        self,
        sources: Iterable["Source"],
        options: "FileOptions",
        wall: WallSettings,
        progress: "Progress | None" = None,
    ) -> Receipt:
        from geosim.streams.service.loading import load

        self._engine.admit(wall)
        try:
            receipt = run_without_loop(load(self._engine, sources, options, wall, progress))
            run_without_loop(self._engine.purge())
        except BaseException:
            self._engine.reopen()  # An interrupt can land anywhere, so only the checkpoints are trusted.
            raise
        return receipt

    def close(self) -> None:
        self._engine.close()

    def _ask(self, call: calls.Call) -> Any:
        return run_without_loop(dispatch.answer(self._engine, call))

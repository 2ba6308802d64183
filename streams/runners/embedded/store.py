"""An embedded store, for callers that are not async."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from geosim.streams.model import calls
from geosim.streams.model.answers import Receipt
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.service import dispatch
from geosim.streams.service.client import Client

# The readers take longer to import than a query takes to answer, so only loading imports them.
if TYPE_CHECKING:
    from geosim.streams.files.listing import File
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
        """Loads a pandas, polars or pyarrow data frame, a file or folder, or a list of files.

        If some files cannot be loaded, the others still are, and the error then names those that failed.
        """
        from geosim.streams.files.listing import list_files
        from geosim.streams.files.source import FileOptions, frame_source
        from geosim.streams.service.loading.summary import failures

        wall = wall or WallSettings()
        options = FileOptions(columns=dict(columns or {}), envelope=wall.envelope, time_format=time_format, time=time)
        paths = [source] if isinstance(source, str | Path) else source
        inputs = list_files(paths) if isinstance(paths, list | tuple) else [frame_source(source, options)]
        receipt = self.load(inputs, options, wall)
        if receipt.failed:
            raise GeosimError(failures(receipt))
        return receipt

    def load(
        self,
        inputs: Sequence["File | Source"],
        options: "FileOptions",
        wall: WallSettings,
        progress: "Progress | None" = None,
    ) -> Receipt:
        from geosim.streams.service.loading import load

        with self._engine.loading(wall):
            return run_without_loop(load(self._engine, inputs, options, wall, progress))

    def close(self) -> None:
        self._engine.close()

    def _ask(self, call: calls.Call) -> Any:
        # An export's later pages are of the store as its first page found it.
        with nullcontext() if call.is_later_page else self._engine.answering(call):
            return run_without_loop(dispatch.answer(self._engine, call))

"""What answering calls and loading files both need of a store or a cluster."""

from collections.abc import Sequence
from typing import Protocol

from geosim.streams.model.entries import Entry
from geosim.streams.model.settings import Settings
from geosim.streams.runtime.clock import Clock
from geosim.streams.store.control import Control
from geosim.streams.wall.keys.hashing import Secret


class ControlWriter(Protocol):
    @property
    def control(self) -> Control: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def secret(self) -> Secret: ...

    @property
    def clock(self) -> Clock: ...

    async def write(self, entries: Sequence[Entry]) -> None:
        """Returns once the entries, and any frames delivered before them, are durable and `control` has them."""

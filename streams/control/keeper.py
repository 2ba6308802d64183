"""What answering calls and loading files both need of a store or a cluster."""

from collections.abc import Sequence
from typing import Protocol

from streams.clock import Clock
from streams.control.settings import Settings
from streams.control.state import Control, Entry
from streams.wall.keys import Secret


class Keeper(Protocol):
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

"""What answering a call needs, and what both the embedded engine and a worker provide."""

from collections.abc import Sequence
from typing import Protocol

from streams.answers import Status
from streams.clock import Clock
from streams.control import Control, Entry
from streams.graph import ShardedGraph
from streams.settings import Settings
from streams.wall.keys import Secret


class Node(Protocol):
    """The embedded engine, or a worker speaking for its cluster."""

    @property
    def control(self) -> Control: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def secret(self) -> Secret: ...

    @property
    def clock(self) -> Clock: ...

    async def graph(self) -> ShardedGraph: ...

    async def write(self, entries: Sequence[Entry]) -> None:
        """Returns once the entries are durable and `control` has them."""

    async def status(self) -> Status: ...

    async def purge(self) -> str:
        """Starts erased rows on their way off the disk, and says when they will be gone."""

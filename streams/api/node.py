"""What answering a call needs, and what both the embedded engine and a worker provide."""

from collections.abc import Sequence
from typing import Protocol

from streams.api.answers import Status, Update
from streams.api.audit import Audit
from streams.clock import Clock
from streams.control.settings import Settings
from streams.control.state import Control, Entry
from streams.monitoring.answers import Vitals
from streams.neighbours.graph import ShardedGraph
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

    @property
    def audit(self) -> Audit: ...

    async def graph(self) -> ShardedGraph: ...

    async def write(self, entries: Sequence[Entry]) -> None:
        """Returns once the entries are durable and `control` has them."""

    async def status(self) -> Status: ...

    async def vitals(self, *, everyone: bool) -> list[Vitals]:
        """This process's figures, and then if asked every other worker's."""

    async def last_updates(self) -> list[Update]:
        """Some of the newest updates, none of which a later one has replaced."""

    async def purge(self) -> str:
        """Starts erased rows on their way off the disk, and says when they will be gone."""

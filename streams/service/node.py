"""What answering a call needs, and what both the embedded engine and a worker provide."""

from typing import Protocol

from geosim.scoring.households.ids import Households
from geosim.streams.model.answers import Status, Update
from geosim.streams.model.household_answers import HouseholdEvent
from geosim.streams.model.monitoring_answers import Vitals
from geosim.streams.service.audit import Audit
from geosim.streams.service.control_writer import ControlWriter
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.store.households import HouseholdRead


class Node(ControlWriter, Protocol):
    """The embedded engine, or a worker speaking for its cluster."""

    @property
    def audit(self) -> Audit: ...

    async def graph(self) -> ShardedGraph: ...

    @property
    def keeps_households(self) -> bool: ...

    async def households(self, read: HouseholdRead) -> Households:
        """An embedded store starts to keep them; workers refuse unless they do."""

    async def household_events(self) -> list[HouseholdEvent]: ...

    async def status(self) -> Status: ...

    async def vitals(self, *, everyone: bool) -> list[Vitals]:
        """This process's figures, and then if asked every other worker's."""

    async def last_updates(self) -> list[Update]:
        """Some of the newest updates, none of which a later one has replaced."""

    async def purge(self) -> str:
        """Starts erased rows on their way off the disk, and says when they will be gone."""

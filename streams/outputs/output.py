"""The shape that derived outputs share, so that both runners can drive any of them.

An output watches the graph, or the records of another output. It keeps the last record that it published
for each key, and each step gives some of the records that must change.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from geosim.scoring.arrays import Keys, Mask
from geosim.scoring.slots import Span
from geosim.streams.model.frames import shard_of
from geosim.streams.runtime.clock import Clock
from geosim.streams.store.census import Stamp
from geosim.streams.store.control import Control
from geosim.streams.store.graph import Host, ShardedGraph

T = TypeVar("T")


class Change(NamedTuple, Generic[T]):
    partition: int
    key: str
    value: T | None
    """None is a tombstone."""


class GraphVersion(NamedTuple):
    """All that the graph's answers depend on, as of its last recounts."""

    stamps: list[Stamp | None]
    span: Span
    erasures: int


class Output(ABC, Generic[T]):
    """It owns the keys that fall in some partitions."""

    name: ClassVar[str]
    """Ends the name of its topic."""
    record: type[T]
    follows: ClassVar["type[Output[Any]] | None"] = None
    """The output whose records it is made from, in all partitions. With None it reads the graph."""
    time_share: ClassVar[float]
    """The share of a worker's time that it may take while input is waiting."""

    def __init__(self, control: Control, owned: Sequence[int], partitions: int, clock: Clock) -> None:
        self._control, self._owned, self._partitions, self._clock = control, sorted(owned), partitions, clock
        self.graph_version: GraphVersion | None = None
        """The graph as its last step found it."""

    @abstractmethod
    def observe(self, key: str, value: T | None) -> None:
        """Takes a record found in its own topic as the last one published. A later step corrects it if need be."""

    def wants(self, key: str) -> bool:
        """Whether a record of the output that it follows concerns its partitions."""
        return False

    def take(self, key: str, value: Any) -> None:
        """Takes a record that it wants."""
        raise NotImplementedError

    @abstractmethod
    async def step(self, hosts: Sequence[Host], span: Span, *, quick: bool = False) -> list[Change[T]]:
        """Does a bounded amount of work. If it raises `UnavailableError`, that work stays to be done.

        A quick step may put off slow work while there is other work.
        """

    @property
    @abstractmethod
    def has_work(self) -> bool:
        """Whether the last step left work undone."""

    @property
    def has_urgent_work(self) -> bool:
        """Whether somebody is waiting for that work, so that it should not give way to input."""
        return False

    @property
    def notices(self) -> list[str]:
        """Sentences for the status and the log."""
        return []

    def _owns(self, devices: Keys) -> Mask:
        return np.isin(shard_of(devices, self._partitions), self._owned)

    def _version_of(self, graph: ShardedGraph) -> GraphVersion:
        return GraphVersion(graph.stamps, graph.span, self._control.erasures.version)

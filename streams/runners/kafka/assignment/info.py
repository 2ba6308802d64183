"""What workers tell the group's leader in a rebalance, and what it tells them."""

import msgspec


class SubscriptionInfo(msgspec.Struct, frozen=True):
    url: str
    standbys: int
    """How many standbys it wants for each shard."""
    offsets: dict[int, int] = {}
    """How far each shard on its disk has come in the row topic."""
    caught_up: frozenset[int] = frozenset()
    active: frozenset[int] = frozenset()
    """The shards that it owns and answers for."""
    target: frozenset[int] = frozenset()
    """As in its last assignment."""
    expected_workers: int = 0
    """The group's size with those who may only be restarting. It is 0 before the worker's first assignment."""
    leaving: bool = False


class WorkerTasks(msgspec.Struct, frozen=True):
    url: str
    active: frozenset[int]
    """The shards that it owns: it is asked first, publishes their outputs and takes their snapshots."""
    standby: frozenset[int]
    target: frozenset[int]
    """The shards that it is meant to hold. It holds any others only until their new copies have caught up."""
    leaving: bool

    @property
    def held(self) -> frozenset[int]:
        return self.active | self.standby


class AssignmentInfo(msgspec.Struct, frozen=True):
    workers: list[WorkerTasks]
    expected_workers: int
    recipient: int = 0
    """Which of the workers this was sent to."""

    @property
    def own(self) -> WorkerTasks:
        return self.workers[self.recipient]

    @property
    def staying(self) -> int:
        return sum(not worker.leaving for worker in self.workers)

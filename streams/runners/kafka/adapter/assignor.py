"""Faust's sticky assignor shares out the input partitions. The messages about shards ride along with its own."""

from collections.abc import Sequence
from typing import Any, Protocol

import faust
import msgspec
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata
from faust.assignor import PartitionAssignor
from faust.assignor.client_assignment import ClientAssignment


class TaskAssignor(Protocol):
    """Its methods are called from the consumer's thread."""

    def subscription(self) -> bytes: ...

    def takes_input(self, subscription: bytes) -> bool: ...

    def assign(self, subscriptions: Sequence[bytes]) -> list[bytes]:
        """Runs on the group's leader, and gives an answer to each subscription."""


class _UserData(msgspec.Struct):
    faust: bytes
    tasks: bytes


_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(_UserData).decode


class Assignor(PartitionAssignor):
    tasks: TaskAssignor

    def __init__(self, app: faust.App) -> None:
        super().__init__(app)
        self.assigned_tasks = b""

    @property
    def name(self) -> str:
        """Kafka keeps workers with another name for their protocol out of the group."""
        return "geosim"

    def metadata(self, topics: set[str]) -> Any:
        user_data = _UserData(super().metadata(topics).user_data, self.tasks.subscription())
        return ConsumerProtocolMemberMetadata(self.version, list(topics), _encode(user_data))

    def assign(self, cluster: Any, member_metadata: Any) -> Any:
        sent = {member: _decode(member_metadata[member].user_data) for member in sorted(member_metadata)}
        readers = [member for member, one in sent.items() if self.tasks.takes_input(one.tasks)] or list(sent)
        subscriptions = {
            member: ConsumerProtocolMemberMetadata(
                self.version, member_metadata[member].subscription, sent[member].faust
            )
            for member in readers
        }
        inputs = super().assign(cluster, subscriptions)
        nothing = ConsumerProtocolMemberAssignment(self.version, [], b"")
        answers = {}
        for member, tasks in zip(sent, self.tasks.assign([one.tasks for one in sent.values()]), strict=True):
            share = inputs.get(member, nothing)
            user_data = _encode(_UserData(share.user_data, tasks))
            answers[member] = ConsumerProtocolMemberAssignment(self.version, share.assignment, user_data)
        return answers

    def on_assignment(self, assignment: Any) -> None:
        received = _decode(assignment.user_data)
        self.assigned_tasks = received.tasks
        if received.faust:
            super().on_assignment(ConsumerProtocolMemberAssignment(self.version, assignment.assignment, received.faust))
        else:
            self._assignment = ClientAssignment(actives={}, standbys={})

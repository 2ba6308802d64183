"""One worker's side of the group protocol: what it reports, and when it asks for a rebalance."""

import time
from collections.abc import Sequence

import msgspec

from geosim.streams.model import codec
from geosim.streams.runners.kafka.assignment.info import AssignmentInfo, SubscriptionInfo
from geosim.streams.runners.kafka.assignment.task_assignor import assign
from geosim.streams.runners.kafka.copies import Copies

ABSENCE_SECONDS = 120
"""A worker that has gone may only be restarting, so for this long nobody rebuilds the copies on its disk."""


class Membership:
    """An `adapter.assignor.TaskAssignor`."""

    def __init__(self, url: str, copies: Copies, shards: int, standbys: int) -> None:
        self.url, self._copies, self._shards, self._standbys = url, copies, shards, standbys
        self.info: AssignmentInfo | None = None
        self.leaving = False
        self._complete_at = time.monotonic()
        """When the group last had all the workers that it expects."""
        self._sent = self._subscription()

    def subscription(self) -> bytes:
        self._sent = self._subscription()
        return codec.encode(self._sent)

    def takes_input(self, subscription: bytes) -> bool:
        return not _decoded(subscription).leaving

    def assign(self, subscriptions: Sequence[bytes]) -> list[bytes]:
        info = assign(list(map(_decoded, subscriptions)), self._shards)
        return [codec.encode(msgspec.structs.replace(info, recipient=index)) for index in range(len(subscriptions))]

    def accept(self, assignment: bytes) -> AssignmentInfo:
        if self.info is None or self.info.staying >= self.info.expected_workers:
            self._complete_at = time.monotonic()
        self.info = codec.decode(assignment, AssignmentInfo, "The group's assignment")
        return self.info

    @property
    def needs_rebalance(self) -> bool:
        """True if the leader has yet to hear that this worker is leaving, has caught up or waits for nobody."""
        if self.info is None:
            return False
        now, held = self._subscription(), self.info.own.held
        has_caught_up = held <= now.caught_up and not held <= self._sent.caught_up
        has_waited = now.expected_workers < min(self.info.expected_workers, self._sent.expected_workers)
        return now.leaving != self._sent.leaving or has_waited or (has_caught_up and len(self.info.workers) > 1)

    @property
    def is_needed(self) -> bool:
        """True until the workers that stay have taken over from this one."""
        if self.info is None:
            return False
        return bool(self.info.own.held) and any(
            not one.leaving for one in self.info.workers if one is not self.info.own
        )

    def _subscription(self) -> SubscriptionInfo:
        info, copies, expected = self.info, self._copies, 0
        if info:
            is_waiting = time.monotonic() - self._complete_at < ABSENCE_SECONDS
            expected = info.expected_workers if is_waiting else max(info.staying, 1)
        return SubscriptionInfo(
            self.url,
            self._standbys,
            offsets=copies.offsets(),
            caught_up=copies.caught_up(),
            active=copies.active,
            target=info.own.target if info else frozenset(),
            expected_workers=expected,
            leaving=self.leaving,
        )


def _decoded(subscription: bytes) -> SubscriptionInfo:
    return codec.decode(subscription, SubscriptionInfo, "Another worker's subscription")

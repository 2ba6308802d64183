"""Shares out the shards, as Kafka Streams' high-availability assignor does (KIP-441).

First comes the target: a balanced placement of every shard's copies that moves as little as it can. A
worker warms up its new copies as standbys, while the old ones go on serving. Once it has caught up it
asks for another rebalance, in which the old copies are let go.
"""

from collections.abc import Sequence

from geosim.streams.runners.kafka.assignment.info import AssignmentInfo, SubscriptionInfo, WorkerTasks

Placement = dict[int, set[int]]
"""Each worker's shards. A worker is its index among the subscriptions."""


def assign(workers: Sequence[SubscriptionInfo], shards: int) -> AssignmentInfo:
    staying = [index for index, worker in enumerate(workers) if not worker.leaving] or list(range(len(workers)))
    copies = min(1 + max(worker.standbys for worker in workers), len(staying))
    expected = max(len(staying), *(worker.expected_workers for worker in workers))
    if any(not worker.expected_workers and not worker.offsets for worker in workers):
        expected = len(staying)  # A worker with an empty disk has come in place of those who are away.

    is_waiting = expected > len(staying)
    target = _keep_copies(workers, staying, shards, copies, is_waiting=is_waiting)
    if is_waiting:
        _add_copies(target, shards, 1)  # The other copies are on the disks of those who are away.
    else:
        _add_copies(target, shards, copies)
        _balance_copies(target, workers)

    preferred = _balanced_owners(target, workers, shards)
    active: list[set[int]] = [set() for _ in workers]
    held = [set(target.get(index, ())) for index in range(len(workers))]
    for shard in range(shards):
        holders = [index for index in staying if shard in target[index]]
        serving = _serving(workers, shard)
        holders += _stand_ins(workers, holders, serving)
        active[_owner(workers, shard, holders, serving, preferred[shard])].add(shard)
        for index in holders:
            held[index].add(shard)
    tasks = [
        WorkerTasks(
            worker.url,
            active=frozenset(active[index]),
            standby=frozenset(held[index] - active[index]),
            target=frozenset(target.get(index, ())),
            leaving=worker.leaving,
        )
        for index, worker in enumerate(workers)
    ]
    return AssignmentInfo(tasks, expected)


def _keep_copies(
    workers: Sequence[SubscriptionInfo], staying: list[int], shards: int, copies: int, *, is_waiting: bool
) -> Placement:
    """The best of each shard's existing copies. One that was let go does not take the place of an absent worker's."""

    def merit(index: int, shard: int) -> tuple[bool, bool, int]:
        worker = workers[index]
        return shard in worker.caught_up | worker.active, shard in worker.target, worker.offsets[shard]

    target: Placement = {index: set() for index in staying}
    for shard in range(shards):
        merits = {index: merit(index, shard) for index in staying if shard in workers[index].offsets}
        for rank, index in enumerate(sorted(merits, key=merits.__getitem__, reverse=True)[:copies]):
            was_let_go = workers[index].expected_workers and shard not in workers[index].target
            if rank == 0 or not (is_waiting and was_let_go):
                target[index].add(shard)
    return target


def _add_copies(target: Placement, shards: int, copies: int) -> None:
    """A missing copy goes to the worker with the fewest."""
    for shard in range(shards):
        without = [held for held in target.values() if shard not in held]
        missing = copies - (len(target) - len(without))
        for held in sorted(without, key=len)[: max(missing, 0)]:
            held.add(shard)


def _balance_copies(target: Placement, workers: Sequence[SubscriptionInfo]) -> None:
    """Moves copies to the worker with the fewest, those that are on its disk already first."""
    while True:
        taker = min(target, key=lambda index: len(target[index]))
        moves = [
            (shard in workers[taker].caught_up, shard in workers[taker].offsets, len(held), shard, giver)
            for giver, held in target.items()
            if len(held) > len(target[taker]) + 1
            for shard in held - target[taker]
        ]
        if not moves:
            return
        *_, shard, giver = max(moves)
        target[giver].remove(shard)
        target[taker].add(shard)


def _balanced_owners(target: Placement, workers: Sequence[SubscriptionInfo], shards: int) -> dict[int, int]:
    """Each shard's owner. This depends on the target alone, so a worker that restarts owns what it did before."""
    order = sorted(target, key=lambda index: (sorted(target[index]), workers[index].url))
    holders = [[index for index in order if shard in target[index]] for shard in range(shards)]
    owned: Placement = {index: set() for index in order}
    for shard in range(shards):
        # A holder can make room by passing one of its shards to another holder of that, and so on.
        chains = {index: [(shard, index)] for index in holders[shard]}
        reached = list(chains)
        for index in reached:
            for passed in sorted(owned[index]):
                for taker in holders[passed]:
                    if taker not in chains:
                        chains[taker] = [*chains[index], (passed, taker)]
                        reached.append(taker)
        giver = None
        for passed, taker in chains[min(reached, key=lambda index: len(owned[index]))]:
            if giver is not None:
                owned[giver].remove(passed)
            owned[taker].add(passed)
            giver = taker
    return {shard: index for index, some in owned.items() for shard in some}


def _serving(workers: Sequence[SubscriptionInfo], shard: int) -> list[int]:
    """Who can answer for a shard now. Under a backlog nobody has caught up, and its owner goes on."""
    caught_up = [index for index, worker in enumerate(workers) if shard in worker.caught_up]
    return caught_up or [index for index, worker in enumerate(workers) if shard in worker.active]


def _stand_ins(workers: Sequence[SubscriptionInfo], holders: list[int], serving: list[int]) -> list[int]:
    """Who keeps an old copy while the holders warm up. A worker that is leaving waits only if it must."""
    if set(holders) <= set(serving):
        return []
    staying = [index for index in serving if not workers[index].leaving]
    return [index for index in staying or serving if index not in holders]


def _owner(
    workers: Sequence[SubscriptionInfo], shard: int, holders: list[int], serving: list[int], preferred: int
) -> int:
    def merit(index: int) -> tuple[int, ...]:
        if index in serving:
            return True, index == preferred, shard in workers[index].active
        return False, workers[index].offsets.get(shard, 0), index == preferred

    return max(holders, key=merit)

import random

import pytest

from geosim.streams.runners.kafka.assignment.info import SubscriptionInfo
from geosim.streams.runners.kafka.assignment.task_assignor import assign


class Group:
    """Workers whose copies catch up only when they are told to."""

    def __init__(self, shards, standbys=1):
        self.shards, self.standbys = shards, standbys
        self.disks, self.caught_up, self.tasks, self.expected = {}, {}, {}, 0
        self.leaving, self.built = set(), 0

    def rebalance(self):
        subscriptions = [
            SubscriptionInfo(
                url,
                self.standbys,
                offsets=dict(self.disks[url]),
                caught_up=frozenset(caught_up),
                active=self.tasks[url].active & caught_up if url in self.tasks else frozenset(),
                target=self.tasks[url].target if url in self.tasks else frozenset(),
                expected_workers=self.expected if url in self.tasks else 0,
                leaving=url in self.leaving,
            )
            for url, caught_up in self.caught_up.items()
        ]
        served = set().union(*self.caught_up.values())
        info = assign(subscriptions, self.shards)
        self.tasks, self.expected = {one.url: one for one in info.workers}, info.expected_workers
        assert sorted(shard for one in info.workers for shard in one.active) == list(range(self.shards))
        for url, tasks in self.tasks.items():
            assert tasks.active & served <= self.caught_up[url], "A shard's owner is behind another copy."
            self.caught_up[url] &= tasks.held
            self.built += len(tasks.held - self.disks[url].keys())
            self.disks[url] = dict.fromkeys(tasks.held, 0) | self.disks[url]

    def settle(self):
        for _ in range(5):
            before = self.tasks
            for url, tasks in self.tasks.items():
                self.caught_up[url] = set(tasks.held)
                self.disks[url] = dict.fromkeys(self.disks[url], 1) | dict.fromkeys(tasks.held, 2)
            self.rebalance()
            if self.tasks == before:
                return
        raise AssertionError("The assignment does not settle.")

    def start(self, url):
        self.disks.setdefault(url, {})
        self.caught_up[url] = set()
        self.rebalance()

    def kill(self, url):
        del self.caught_up[url]
        self.rebalance()

    def stop(self, url):
        self.leaving.add(url)
        self.rebalance()
        if self.tasks[url].held:
            self.settle()
        assert not self.tasks[url].held
        self.leaving.remove(url)
        self.kill(url)

    def stop_waiting(self):
        self.expected = len(self.caught_up)
        self.settle()

    def check_balance(self):
        copies = min(1 + self.standbys, len(self.tasks))
        held = [len(one.held) for one in self.tasks.values()]
        owned = [len(one.active) for one in self.tasks.values()]
        assert all(sum(shard in one.held for one in self.tasks.values()) == copies for shard in range(self.shards))
        assert max(held) - min(held) <= 1
        assert max(owned) - min(owned) <= 1


def grown(shards, workers, standbys=1):
    group = Group(shards, standbys)
    for number in range(workers):
        group.start(f"w{number}")
        group.settle()
        group.check_balance()
    return group


@pytest.mark.parametrize(("shards", "workers"), [(1, 2), (8, 2), (8, 3), (8, 8), (64, 14)])
@pytest.mark.parametrize("ending", [Group.stop, Group.kill])
def test_a_rolling_restart_builds_nothing_and_gives_every_worker_its_shards_back(shards, workers, ending):
    group = grown(shards, workers)
    before, group.built = group.tasks, 0
    for url in list(before):
        ending(group, url)
        group.settle()
        group.start(url)
        group.settle()
        assert (group.tasks, group.built) == (before, 0)


def test_a_new_worker_builds_only_its_share_and_owns_nothing_until_it_has_caught_up():
    group = grown(64, 13)
    group.built = 0
    group.start("new")
    assert not group.tasks["new"].active
    group.settle()
    assert group.built == len(group.tasks["new"].held) == 9


def test_the_last_copy_stays_until_another_has_caught_up():
    group = grown(8, 2, standbys=0)
    owned = group.tasks["w0"].active
    group.leaving.add("w0")
    group.rebalance()
    assert group.tasks["w0"].active == group.tasks["w1"].standby == owned


@pytest.mark.parametrize("seed", range(30))
def test_any_comings_and_goings_end_in_balance(seed):
    chance = random.Random(seed)
    group = grown(chance.choice([1, 5, 8, 24]), 2, standbys=chance.choice([0, 1, 1, 2]))
    for _ in range(25):
        url = f"w{chance.randrange(7)}"
        if url not in group.caught_up:
            group.start(url)
        elif len(group.caught_up) > 1:
            chance.choice([group.stop, group.kill])(url)
        if chance.random() < 0.5:
            group.stop_waiting()
            group.check_balance()

"""The control log stays small, and says the same whatever order it is read in."""

import random

import msgspec
import numpy as np
import pytest

from geosim.streams.model import entries
from geosim.streams.model.entries import Erasure, ErasureBatch, Seed, seeds_list
from geosim.streams.model.keys import key_text
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.store import erasure_log
from geosim.streams.store.control import Control


class Log:
    """A compacted log and its one reader."""

    def __init__(self):
        self.control, self.records = Control(self._read_back), {}

    def write(self, news, first_slot=0):
        self.append(self.control.messages(news))
        self.append(self.control.cleanup(first_slot))

    async def _read_back(self, key):
        return self.records[key]

    def append(self, messages):
        for key, value in messages:
            self.control.apply(key, value)
            self.records[key] = value
        self.records = {key: value for key, value in self.records.items() if value}

    def reopened(self, chance):
        control = Control(self._read_back)
        for key, value in chance.sample(sorted(self.records.items()), len(self.records)):
            control.apply(key, value)
        return control


def keys(numbers):
    return np.array(sorted(numbers), np.uint64)


@pytest.mark.parametrize("seed", range(5))
def test_seeds_from_calls_and_from_the_topic_equal_a_set(seed):
    chance, log, expected, from_topic = random.Random(seed), Log(), set(), []
    for now in range(1, 200):
        some, action = set(chance.sample(range(30), 4)), chance.choice(["add", "remove", "replace", "topic", "topic"])
        if action == "topic":
            device, active = some.pop(), chance.random() < 0.7
            from_topic.append(Seed("c", key_text(device), active, version=(now, now)))
            log.write(from_topic[-1:])
            expected = expected | {device} if active else expected - {device}
        else:
            change = {"removed" if action == "remove" else "added": keys(some)}
            log.write(log.control.list_change(seeds_list("c"), now, **change, replace=action == "replace"))
            expected = {"add": expected | some, "remove": expected - some, "replace": some}[action]
        log.write(chance.sample(from_topic, min(3, len(from_topic))))  # Replays change nothing.
        assert log.control.seeds("c").tolist() == sorted(expected)
    assert log.reopened(chance).seeds("c").tolist() == sorted(expected)


def test_a_call_beats_a_topic_record_from_the_future_and_later_records_still_count():
    log = Log()
    log.write([Seed("c", key_text(1), True, version=(10**9, 0))])
    log.write(log.control.list_change(seeds_list("c"), 5, added=keys([2]), replace=True))
    log.write([Seed("c", key_text(3), True, version=(6, 1))])
    assert log.control.seeds("c").tolist() == [2, 3]


def test_replaced_lists_leave_the_log():
    log = Log()
    log.write([Seed("c", key_text(number), True, version=(0, number)) for number in range(500)])
    for now in range(1, 11):
        log.write(log.control.list_change(seeds_list("c"), now, added=keys(range(now, now + 100)), replace=True))
    assert len(log.records) == 2
    assert log.control.seeds("c").tolist() == list(range(10, 110))


def test_single_erasures_and_those_of_format_1_are_packed_with_their_blocks(monkeypatch):
    for module in entries, erasure_log:
        monkeypatch.setattr(module, "KEYS_AN_ENTRY", 100)
    chance, log = random.Random(0), Log()
    blocks = [chance.randbytes(16) for _ in range(1000)]
    for number, block in enumerate(blocks):
        old = Erasure(block[:8].hex(), block.hex(), version=(2**31 - 1, 0), format=1)
        log.append([(b"erasure/%d" % number, msgspec.json.encode(old))] * (number % 2))
        log.write([] if number % 2 else ErasureBatch.forgetting(block + blocks[0]))
    assert len(log.records) <= 10 + erasure_log.MOST_SMALL_BATCHES
    control = log.reopened(chance)
    assert control.erasures.forgotten.tolist() == sorted(int.from_bytes(block[:8]) for block in blocks)
    assert control.erasures.version == log.control.erasures.version
    stored, after = run_without_loop(control.forgotten_blocks(None))
    assert after
    while after:
        page, after = run_without_loop(control.forgotten_blocks(after))
        stored += page
    assert set(stored.hex(" ", 16).split()) == {block.hex() for block in blocks}


def test_retractions_leave_with_the_window():
    log = Log()
    log.write([*ErasureBatch.retracting(keys([1, 2]), 10), *ErasureBatch.retracting(keys([2]), 20)], first_slot=10)
    assert log.control.erasures.retracted.last_slots(keys([1, 2])).tolist() == [10, 20]
    log.write([], first_slot=11)
    assert log.control.erasures.retracted.last_slots(keys([1, 2])).tolist() == [-1, 20]
    log.write([], first_slot=21)
    assert (log.records, len(log.control.erasures.retracted), log.control.erasures.version) == ({}, 0, 0)


def test_a_campaign_that_only_seeds_of_format_1_made_keeps_its_settings_after_they_are_gone():
    log = Log()
    log.append(Log().control.messages([Seed("old", key_text(1), True, version=(1, 0), format=1)]))
    log.write([Seed("new", key_text(1), True, version=(2, 0))])
    assert (log.control.plan("old").metric, log.control.plan("new").metric) == ("count_w", "match")

    log.write([Seed("old", key_text(1), False, version=(3, 0)), Seed("old", key_text(2), True, version=(3, 1))])
    restarted = Log()
    restarted.append(log.records.items())
    for plan in log.control.plan("old"), restarted.control.plan("old"):
        assert (plan.metric, plan.top, plan.min_strength) == ("count_w", 10, 0)

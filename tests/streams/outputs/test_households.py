"""Three owners of households, taking turns at random in mid-step, against a regrouping of everyone."""

import asyncio
import random

import pytest

from geosim.scoring.households.grouping import group_visits
from geosim.scoring.households.ids import Households
from geosim.streams.model.frames import Kind
from geosim.streams.model.household_answers import HouseholdRecord
from geosim.streams.model.keys import key_texts
from geosim.streams.outputs.households import output
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runners.embedded.store import Store
from geosim.streams.runtime.tasks import run_without_loop
from tests.household_checks import sets_of
from tests.naive import SECRET, frame, key

SLOT, PARTITIONS = 240_000, 5


class Owners:
    def __init__(self, engine, chance):
        self.engine, self.chance, self.topic, self.events, self.written = engine, chance, {}, [], 0
        self.restart()

    def restart(self):
        """Shares out the partitions anew. Each owner knows only what the topic holds."""
        numbers = self.chance.sample(range(PARTITIONS), PARTITIONS)
        given = {
            "cipher": self.engine.secret.households.keys_of_blocks,
            "read_all": self.read,
            "announce": self.announce,
        }
        self.outputs = [
            output.HouseholdOutput(self.engine.control, numbers[first::3], PARTITIONS, self.engine.clock, **given)
            for first in range(3)
        ]
        for device, (partition, record) in self.topic.items():
            self.outputs[numbers.index(partition) % 3].observe(device, record)

    async def read(self, read):
        found = {}
        for owner in self.outputs:
            await asyncio.sleep(0)
            found |= owner.read(read)
        return Households.join([found[number] for number in range(PARTITIONS)])

    async def announce(self, events):
        self.events += events

    def step(self):
        run_without_loop(self.engine.graph())  # A recount.
        steps = [owner.step([self.engine.shards] * PARTITIONS, self.engine.span()) for owner in self.outputs]
        while steps:
            step = self.chance.choice(steps)
            try:
                for _ in range(self.chance.choice([1, 1, 200])):
                    step.send(None)
            except StopIteration as done:
                steps.remove(step)
                self.topic |= {device: (partition, record) for partition, device, record in done.value}
                self.written += len(done.value)

    def settle(self):
        for _ in range(200):
            self.step()
            if not any(owner.has_work for owner in self.outputs):
                return {device: record.household for device, (_, record) in self.topic.items() if record}
        raise AssertionError("The owners never agreed.")


@pytest.fixture
def engine(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "DEVICES_AT_ONCE", 3)
    monkeypatch.setattr(output, "QUIET_SECONDS", 0)
    engine = Engine(tmp_path, secret=SECRET, window="3d", partitions=PARTITIONS)
    yield engine
    engine.close()


def test_the_topic_comes_to_equal_a_regrouping_of_everyone(engine):
    chance, store = random.Random(0), Store(engine)
    owners, homes = Owners(engine, chance), {f"d{number}": number // 4 for number in range(48)}
    for day in range(7):
        homes |= {device: chance.randrange(16) for device in chance.sample(sorted(homes), 8)}
        active = chance.sample(sorted(homes), 24)
        rows = [(one, f"h{homes[one]}", SLOT + 12 * day + chance.randrange(12), 1) for one in active * 3]
        store.ingest(frame(rows, lmt=[chance.random() < 0.02 for _ in rows]))
        if day == 3:
            store.forget(active[:2])
        owners.step()
        if day % 2:
            owners.restart()
        ids, truth = owners.settle(), group_visits(engine.rows(Kind.PROFILE))
        assert sets_of(ids) == sets_of(dict(zip(key_texts(truth.device), truth.group.tolist(), strict=True)))

    assert {event.event for event in owners.events} == {"merge", "split"}
    written = owners.written
    owners.restart()
    assert (owners.settle(), owners.written) == (ids, written)


def test_a_stale_owners_late_records_are_put_right(engine):
    Store(engine).ingest(frame([(device, "home", SLOT, 1) for device in "abc"]))
    owners = Owners(engine, random.Random(0))
    ids = owners.settle()
    for device in key("a"), key("never seen"):
        late = HouseholdRecord(device, "f" * 16, None, engine.clock() + 1000)
        [owner] = (one for one in owners.outputs if int(device, 16) * PARTITIONS >> 64 in one._owned)
        owners.topic[device] = 0, late
        owner.observe(device, late)
    assert owners.settle() == ids

import numpy as np

from geosim.scoring.key_set import KeySet
from geosim.streams.model import refusals
from geosim.streams.model.refusals import NEVER, Refusals


def test_a_key_set_finds_its_keys_and_no_others():
    keys = np.unique(np.random.default_rng(0).integers(0, 2**64, 400_000, np.uint64, endpoint=False))
    keys[0], keys[-2] = 0, 2**64 - 2
    rows, at = KeySet(np.sort(keys[::2])).find(keys)
    assert rows.tolist() == list(range(0, len(keys), 2))
    assert (np.sort(keys[::2])[at] == keys[::2]).all()


def test_the_last_slot_holds_however_refusals_are_added(monkeypatch):
    monkeypatch.setattr(refusals, "_SMALLEST_LEVEL", 2)
    chance = np.random.default_rng(1)
    devices = chance.integers(0, 2**64, 3000, np.uint64)
    known, expected = Refusals(), {}
    for size in [2000, *chance.integers(0, 9, 200)]:
        some, slots = chance.choice(devices, size), chance.integers(1, 100, size)
        known = known.extended(some, slots)
        for device, slot in zip(some.tolist(), slots.tolist(), strict=True):
            expected[device] = max(slot, expected.get(device, NEVER))
        assert len(known) == len(expected)
    last = [expected.get(device, NEVER) for device in devices.tolist()]
    assert known.last_slots(devices).tolist() == last
    assert known.since(50).last_slots(devices).tolist() == [slot if slot >= 50 else NEVER for slot in last]

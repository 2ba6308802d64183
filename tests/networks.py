"""Small networks for the tests of `match` and the studies."""

import random

import numpy as np

from geosim.scoring.guards import Limits
from geosim.scoring.studies.memory import MemoryGraph
from geosim.scoring.visits import NO_VISITS, Visits

DAY_ZERO = 20_000 * 12


def graph_of(rows, limits=None, kinds=None):
    """Rows are (device, location, slot, count), as numbers. Slot 0 is undated. `kinds` is by device."""
    reports = visits_of((device, kind, 0, 1) for device, kind in kinds.items()) if kinds else NO_VISITS
    return MemoryGraph(visits_of(rows), limits or Limits(), reports)


def visits_of(rows):
    columns = zip(zip(*rows, strict=True), (np.uint64, np.uint64, np.int32, np.int64), strict=True)
    return Visits(*(np.array(column, kind) for column, kind in columns)).folded()


def keys(*numbers):
    return np.array(numbers, np.uint64)


def town(people, seed=0, days=40):
    """People with three haunts and a usual hour, who also wander among places of very unequal popularity."""
    chance, rows = random.Random(seed), []
    for person in range(1, people + 1):
        haunts, hour = [chance.randrange(people * 2) for _ in range(3)], chance.randrange(12)
        for _ in range(chance.randrange(4, 40)):
            place = chance.choice(haunts) if chance.random() < 0.3 else int(people * 2 * chance.random() ** 4)
            slot = DAY_ZERO + chance.randrange(days) * 12 + (hour + chance.randrange(4)) % 12
            rows.append((person, place + 1, slot, 1))
    return rows

"""Devices that are known to be one person's: by cutting devices in two, or from outside (section 6)."""

from dataclasses import dataclass

import numpy as np

from geosim.scoring.arrays import Ints, Keys, Mask, among, find, groups, heads, order, ranks
from geosim.scoring.slots import SLOTS_A_DAY, UNDATED
from geosim.scoring.studies.memory import MemoryGraph
from geosim.scoring.visits import Visits

UNEVEN_SHARE = 0.3
_STEP = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Labelled:
    graph: MemoryGraph
    device: Keys
    """The devices of the graph that have a twin in it, sorted."""
    person: Ints
    egos: Keys
    """Those of them whose twins a study may look for."""

    @staticmethod
    def of(graph: MemoryGraph, device: Keys, person: Ints) -> "Labelled":
        """From distinct devices in any order, with a small number for each one's owner."""
        held = among(device, graph.keys) & ~among(device, graph.over_limit)
        device, person = device[held], person[held]
        kept = (np.bincount(person)[person] > 1).nonzero()[0]
        kept = kept[device[kept].argsort()]
        return Labelled(graph, device[kept], person[kept], device[kept])

    def person_of(self, devices: Keys) -> Ints:
        """-1 for a device with no known twin."""
        person = np.full(len(devices), -1)
        found, at = find(devices, self.device)
        person[found] = self.person[at]
        return person

    def are_twins(self, devices: Keys, others: Keys) -> Mask:
        person = self.person_of(devices)
        same: Mask = (person >= 0) & (person == self.person_of(others))
        return same

    def twins(self, egos: Keys) -> Ints:
        return np.bincount(self.person)[self.person_of(egos)] - 1


def instance(device: Keys, number: Ints) -> Keys:
    """A key for each part of a device. Part 0 keeps the device's own."""
    return device + number.astype(np.uint64) * _STEP


def split(graph: MemoryGraph, how: str, chance: np.random.Generator) -> Labelled:
    """Cuts every device in two, and labels those with visits in both halves. Over-limit devices stay whole.

    `random` deals out visits. `temporal`, `interleaved` and `uneven` deal out a device's active days.
    """
    visits = graph.visits
    moved = chance.binomial(visits.count, 0.5) if how == "random" else visits.count * _by_day(visits, how, chance)
    moved[among(visits.key, graph.over_limit)] = 0
    first = Visits(visits.key, visits.other, visits.slot, visits.count - moved)
    second = Visits(instance(visits.key, np.ones_like(moved)), visits.other, visits.slot, moved)
    halves = MemoryGraph(Visits.join([half.where(half.count > 0) for half in (first, second)]).folded(), graph.limits)

    person = np.arange(graph.devices)
    both = np.concatenate([graph.keys, instance(graph.keys, np.ones_like(person))])
    labelled = Labelled.of(halves, both, np.tile(person, 2))
    # One ego a person: the first half, or of unequal halves either.
    side = chance.integers(2, size=len(person)) if how == "uneven" else np.zeros_like(person)
    egos = labelled.device[among(labelled.device, np.sort(instance(graph.keys, side)))]
    return Labelled(halves, labelled.device, labelled.person, egos)


def paired(graph: MemoryGraph, first: Keys, second: Keys) -> Labelled:
    """Pairs that share a member are one person's, so the members may also be a login and a device."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    members, number = ranks(np.concatenate([first, second]))
    edges = coo_array((np.ones(len(first)), (number[: len(first)], number[len(first) :])), (len(members),) * 2)
    return Labelled.of(graph, members, connected_components(edges, directed=False)[1].astype(np.int64))


def _by_day(visits: Visits, how: str, chance: np.random.Generator) -> Mask:
    """The rows of the second half. Undated ones stay in the first."""
    rows = (visits.slot != UNDATED).nonzero()[0]
    rows = rows[order(visits.key[rows], visits.slot[rows])]
    new_day = heads(visits.key[rows], visits.slot[rows] // SLOTS_A_DAY)
    starts, days = groups(visits.key[rows[new_day]])
    nth = np.arange(new_day.sum()) - starts.repeat(days)
    later = {
        "temporal": nth >= (days.repeat(days) + 1) // 2,
        "interleaved": nth % 2 == 1,
        "uneven": chance.random(len(nth)) < UNEVEN_SHARE,
    }[how]
    second = np.zeros(len(visits), np.bool_)
    second[rows] = later[new_day.cumsum() - 1]
    return second

"""The highest AUC that any metric can expect on generated traffic with known owners.

    python -m benchmarks.ceiling

An ego's AUC is the share of contests, a twin against another neighbour, that the twin wins. Had those two swapped
owners, and sent the same requests, every metric would rank them as before and the winner would be the loser. So none
can do better than an oracle that is told all but which of these two worlds is real, and picks the likelier.

The oracle knows more than a store: every other device's owner and household, the sessions, each location's kind, town
and popularity, and the generator's laws. Its one simplification is that households pick their towns independently.
It is judged twice: by the contests it wins, and by those it expects to win. They agree if its model is right.
"""

import argparse
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from benchmarks.accuracy import END_MS, JUDGED_TRAFFIC, OWNED_EGOS, SECRET, chance, generated, scores, show
from geosim.scoring.arrays import Floats, Ints, Keys
from geosim.scoring.network import Query
from geosim.scoring.studies.labels import Labelled
from geosim.scoring.studies.memory import sample
from geosim.streams.analysis.traffic import Traffic
from geosim.streams.analysis.traffic.chance import Chance
from geosim.streams.analysis.traffic.population import (
    CAFE,
    HOME,
    HOTSPOT,
    KINDS,
    PASSING,
    PUBLISHERS,
    REGION,
    SECOND_HOME,
    TOWN,
    WORKPLACE,
    Population,
    household,
    owner,
)
from geosim.streams.analysis.traffic.schedule import HOUR_MS, LOCAL_MS, Schedule
from geosim.streams.runtime.tasks import run_without_loop

RIVALS = 50
"""So many of an ego's other neighbours are sampled."""
HABITS, OUTINGS = 50, 20_000
"""Every threshold of `Population.place` falls between the steps of these grids."""
SHARED_TASTE, STRAYING = 0.55, 0.02
TASTES = np.diff(np.linspace(0, 1, PUBLISHERS + 1) ** (1 / 3))
Home = tuple[tuple[int, ...], ...]
"""The devices of each person of a household."""


class Grid(Chance):
    """Goes through every habit and outing, so that the laws of places are read off the generator itself."""

    def uniform(self, question: str, about: Ints) -> Floats:
        habit, outing = np.divmod(np.arange(len(about)), OUTINGS)
        steps = {"habit": (habit + 0.5) / HABITS, "outing": (outing + 0.5) / OUTINGS}
        return steps.get(question, super().uniform(question, np.arange(len(about))))


def laws() -> tuple[Floats, dict[int, Floats]]:
    """The chance of each kind of place by office hours, activity and habit; and of each public place by kind."""
    zeros = np.zeros(HABITS * OUTINGS, np.int64)
    kinds = np.zeros((2, 2, PASSING + 1, HABITS))
    for at_work, active in np.ndindex(2, 2):
        number, kind = np.divmod(Population(Grid(0)).place(zeros, zeros, zeros < at_work, zeros < active), KINDS)
        np.add.at(kinds[at_work, active], (np.minimum(kind, PASSING), np.arange(len(kind)) // OUTINGS), 1 / OUTINGS)
    return kinds, {one: np.bincount(number[kind == one]) / np.sum(kind == one) for one in (WORKPLACE, CAFE, HOTSPOT)}


@dataclass
class Device:
    """Its sessions: their likelihood under each habit, and their number by place and by publisher."""

    habit: Floats = field(default_factory=lambda: np.ones(HABITS))
    places: Counter[int] = field(default_factory=Counter)
    publishers: Counter[int] = field(default_factory=Counter)


class Oracle:
    def __init__(self, devices: int, seed: int) -> None:
        traffic, population = Traffic(devices, seed=seed, end_ms=END_MS), Population(Chance(seed))
        self.keys = SECRET.devices.keys(traffic.ids_of(np.arange(devices)))
        kinds, self.draws = laws()
        self.devices = [Device() for _ in range(devices)]
        rows = np.concatenate(list(Schedule(population, devices, traffic.start_ms, END_MS, dirty=0)), axis=1)
        time, device, place, session = rows[:, np.unique(rows[3], return_index=True)[1]]
        hour, active = (time + LOCAL_MS) // HOUR_MS % 24, np.bincount(device)[device] > 1
        likelihood = kinds[1 * ((hour >= 8) & (hour < 18)), 1 * active, np.minimum(place % KINDS, PASSING)]
        publisher = population.publisher(device, session)
        for one, where, what, habit in zip(device, place.tolist(), publisher.tolist(), likelihood, strict=True):
            self.devices[one].habit *= habit
            self.devices[one].places[where] += 1
            self.devices[one].publishers[what] += 1
        self.household, self.owner = (of(np.arange(devices)).tolist() for of in (household, owner))
        self.homes: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for one in range(devices):
            self.homes[self.household[one]][self.owner[one]].append(one)
        self.likelihood, self.taste = cache(self._likelihood), cache(self._taste)

    def contest(self, twin: int, rival: int) -> Floats:
        """The log odds on the real world against the swapped one, without publishers and with them."""
        real = [tuple(map(tuple, self.homes[one].values())) for one in {self.household[twin], self.household[rival]}]
        swap = {twin: rival, rival: twin}
        swapped = [tuple(tuple(swap.get(one, one) for one in person) for person in home) for home in real]
        homes = [self.visits(sum(home, ()), HOME) for home in swapped]
        second_homes = [self.visits(person, SECOND_HOME) for home in swapped for person in home]
        if any(sum(map(len, private)) > len(set().union(*private)) for private in (homes, second_homes)):
            return np.full(2, np.inf)
        odds: Floats = np.sum([*map(self.likelihood, real)], axis=0) - np.sum([*map(self.likelihood, swapped)], axis=0)
        return odds

    def visits(self, devices: Iterable[int], *kinds: int) -> Counter[int]:
        places = sum((self.devices[one].places for one in devices), Counter())
        return Counter({place: count for place, count in places.items() if place % KINDS in kinds})

    def _likelihood(self, home: Home) -> Floats:
        """The log likelihood of a household's sessions, up to what a swap leaves alone."""
        everyone = sum(home, ())
        region = min(REGION, len(self.devices) - everyone[0] // REGION * REGION)
        towns = {place // KINDS // TOWN for place in self.visits(everyone, WORKPLACE, CAFE)}
        factors = [len(self.visits(everyone, HOME)) < 2, len(towns) < 2, math.ceil(region / TOWN) ** -len(towns)]
        for person in home:
            factors.append(len(self.visits(person, SECOND_HOME)) < 2)
            for kind, area in (WORKPLACE, TOWN), (HOTSPOT, REGION):
                places = self.visits(person, kind)
                factors += [len(places) < 2, *(self.draws[kind][place // KINDS % area] for place in places)]
            cafes = self.visits(person, CAFE)
            draws, tosses = [self.draws[CAFE][place // KINDS % TOWN] for place in cafes], 0.5 ** cafes.total()
            factors += [len(cafes) < 3, *draws]
            if cafes:
                factors.append(2 * tosses if len(cafes) > 1 else draws[0] + 2 * (1 - draws[0]) * tosses)
        with np.errstate(divide="ignore"):
            habits = sum(np.log(self.devices[one].habit) for one in everyone)
            whereabouts = np.log(factors).sum() + np.logaddexp.reduce(habits)
        tastes = np.log(TASTES @ np.prod([self.taste(one) for one in everyone], axis=0))
        return np.array([whereabouts, whereabouts + tastes])

    def _taste(self, device: int) -> Floats:
        """How much likelier a device's publishers are under each favourite of its household."""
        given = np.ones(PUBLISHERS)
        for publisher, count in self.devices[device].publishers.items():
            given *= (STRAYING * TASTES[publisher] + (1 - STRAYING) * (np.arange(PUBLISHERS) == publisher)) ** count
        return SHARED_TASTE * given / (TASTES @ given) + 1 - SHARED_TASTE


async def ceilings(oracle: Oracle, owned: Labelled, egos: Keys) -> Floats:
    """The oracle's AUC: won and expected, each without publishers and with them."""
    by_key, owners, lot, aucs = oracle.keys.argsort(), np.array(oracle.owner), chance(), []
    async for some, ranking in owned.graph.lists(egos, Query()):
        seeds, found = (by_key[oracle.keys[by_key].searchsorted(keys)] for keys in (egos[some], ranking.device))
        for ego, neighbours in zip(seeds, np.split(found, ranking.sizes.cumsum()[:-1]), strict=True):
            same = owners[neighbours] == owners[ego]
            if same.any() and len(neighbours) > 2:
                rivals = lot.permutation(neighbours[~same])[:RIVALS].tolist()
                contests = [oracle.contest(twin, rival) for twin in neighbours[same].tolist() for rival in rivals]
                odds = np.round(contests or [np.zeros(2)], 9)
                aucs.append(np.mean([(np.sign(odds) + 1) / 2, 1 / (1 + np.exp(-np.abs(odds)))], axis=1))
    means: Floats = np.mean(aucs, axis=0)
    return means


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--egos", type=int, default=3_000)
    parser.add_argument("--devices", type=int, default=60_000)
    parser.add_argument("--seed", type=int, default=JUDGED_TRAFFIC)
    given = parser.parse_args(arguments)
    owned = generated(given.devices, given.seed)
    egos = sample(owned.egos, OWNED_EGOS * given.egos, chance())
    paper, ours = (scores(owned, egos, Query(metric))[0] for metric in ("freq_min_w", "match"))
    won, expected = run_without_loop(ceilings(Oracle(given.devices, given.seed), owned, egos))
    rows: list[list[object]] = [
        [name, f"{auc:.3f}", f"{(1 - auc) / (1 - paper.mean()):.2f}", foreseen]
        for name, auc, foreseen in (
            ("freq_min_w", paper.mean(), ""),
            ("match", ours.mean(), ""),
            ("oracle", won[0], f"{expected[0]:.3f}"),
            ("oracle with publishers", won[1], f"{expected[1]:.3f}"),
        )
    ]
    show(f"{len(ours):,} ranked egos", rows, "ranking,AUC,error vs freq_min_w,expected AUC")


if __name__ == "__main__":
    main()

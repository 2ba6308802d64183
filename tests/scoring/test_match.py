import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from geosim.scoring.guards import Limits
from geosim.scoring.match import SHIPPED, SIGNS
from geosim.scoring.network import Query, neighbours
from geosim.streams.runtime.tasks import run_without_loop
from tests.naive import PERIODS
from tests.networks import DAY_ZERO, graph_of, town


def strengths(graph, seeds=None, **query):
    seeds = graph.keys if seeds is None else seeds
    ranking, _ = run_without_loop(neighbours(graph, seeds, Query("match", top=0, **query)))
    pairs = zip(seeds.repeat(ranking.sizes).tolist(), ranking.device.tolist(), strict=True)
    return dict(zip(pairs, ranking.strength.tolist(), strict=True))


def by_definition(rows, timing, model, crowded, over_limit):
    """docs/match.md, with dictionaries."""
    profiles, visitors, slots = defaultdict(Counter), defaultdict(set), defaultdict(Counter)
    for device, place, slot, count in rows:
        if slot:
            slots[device][slot] += count
        if slot or timing == "any":
            profiles[device][place, PERIODS[timing](slot)] += count
            visitors[place, PERIODS[timing](slot)].add(device)

    def rhythm(device):
        roots = [math.sqrt(sum(n for slot, n in slots[device].items() if slot % 12 == at)) for at in range(12)]
        centred = [root - sum(roots) / 12 for root in roots]
        return [value / math.sqrt(sum(v * v for v in centred) + 2) for value in centred]

    def one(a, b, shared):
        e = {t: 1 / (len(visitors[t]) - 1) for t in profiles[a] | profiles[b] if len(visitors[t]) > 1}
        x, y = ({t: n for t, n in profiles[device].items() if t in e} for device in (a, b))
        days = [[slot // 12 for slot in slots[device]] for device in (a, b)]
        gap = max(map(min, days)) - min(map(max, days)) if all(days) else 0
        signs = [
            math.log(sum(e[t] for t in shared)),
            math.log(sum((1 + math.log(x[t])) * (1 + math.log(y[t])) * e[t] for t in shared)),
            math.log(sum(math.sqrt(x[t] * y[t] / sum(x.values()) / sum(y.values())) for t in shared)),
            -sum(math.log(1 + sum(math.log(p[t]) for t in p.keys() - shared)) for p in (x, y)),
            -sum(math.log(1 + 10 * sum(e[t] ** 2 for t in p.keys() - shared)) for p in (x, y)),
            -math.log(1 + max(gap - 7, 0) / 30),
            sum(p * q for p, q in zip(rhythm(a), rhythm(b), strict=True)),
        ]
        return 1 / (1 + math.exp(-sum(w * s for w, s in zip(model, [*signs, 1], strict=True))))

    linkable = profiles.keys() - over_limit
    return {
        (a, b): pytest.approx(one(a, b, shared), abs=1e-9)
        for a in linkable
        for b in linkable - {a}
        if (shared := {t for t in profiles[a].keys() & profiles[b].keys() if t[0] not in crowded})
    }


@pytest.mark.parametrize("timing", PERIODS)
@pytest.mark.parametrize("model", [(), (0.3, 0.2, 0.1, 0.4, 0.5, 0.6, 0.7, -1.0)])
def test_it_equals_its_definition(timing, model, monkeypatch):
    monkeypatch.setattr("scoring.network.PAIRS_AT_ONCE", 64)
    chance = random.Random(1)
    rows = [
        (
            device,
            place,
            0 if device % 7 == 0 or chance.random() < 0.1 else slot + device % 3 * 500,
            chance.randint(1, 3),
        )
        for device, place, slot, _ in town(40, days=10)
    ]
    graph = graph_of(rows, Limits(25, 16, 200))
    crowded, over_limit = set(graph.crowded.tolist()), set(graph.over_limit.tolist())
    assert crowded
    assert over_limit
    expected = by_definition(rows, timing, model or SHIPPED, crowded, over_limit)
    assert len(expected) > 50
    assert strengths(graph, timing=timing, model=model) == expected


def test_it_is_symmetric_and_does_not_depend_on_the_other_seeds():
    graph = graph_of(town(60))
    together = strengths(graph)
    assert all(0 < value < 1 and value == pytest.approx(together[b, a], abs=1e-9) for (a, b), value in together.items())
    assert strengths(graph, graph.keys[7:8]).items() <= together.items()


@pytest.mark.parametrize("slot", [0, DAY_ZERO])
def test_home_and_work_beat_home_alone_which_beats_an_airport(slot):
    home, work, airport, office = 1, 2, 3, 4
    rows = [(1, home, 9), (1, work, 5), (1, airport, 1), (2, home, 4), (2, work, 3), (3, home, 9), (3, office, 5)]
    rows += [(device, place, 1) for device in range(10, 60) for place in (airport, office)]
    found = strengths(graph_of([(device, place, slot, count) for device, place, count in rows]))
    assert found[1, 2] > 0.8 > found[1, 3] > 0.01 > found[1, 10]


def test_being_apart_in_time_is_never_rewarded():
    rows = [(device, 1, DAY_ZERO + 12 * day, 1) for device, day in enumerate([0, 0, 5, 50, 500], 1)]
    found = strengths(graph_of(rows))
    assert found[1, 2] == found[1, 3] > found[1, 4] > found[1, 5]


def test_the_shipped_weights_fit_the_signs_and_none_is_negative():
    assert len(SHIPPED) == len(SIGNS) + 1
    assert min(SHIPPED[:-1]) >= 0


def test_extreme_weights_and_unknown_seeds_give_no_warnings():
    graph = graph_of(town(20))
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        assert set(strengths(graph, model=(1e6,) * 8).values()) <= {0, 1}
        assert strengths(graph, np.array([999], np.uint64)) == {}

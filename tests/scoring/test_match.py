import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from geosim.scoring.guards import Limits
from geosim.scoring.kinds import DeviceKind
from geosim.scoring.match import EVEN_CHANCE, SHIPPED, SIGNS
from geosim.scoring.network import Query, neighbours
from geosim.streams.analysis.traffic import BID_STREAM, HOMES, NOBODY, Traffic
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.wall.rules.device_types import device_kind
from tests.naive import PERIODS
from tests.networks import DAY_ZERO, graph_of, town


def strengths(graph, seeds=None, **query):
    seeds = graph.keys if seeds is None else seeds
    ranking, _ = run_without_loop(neighbours(graph, seeds, Query("match", top=0, **query)))
    pairs = zip(seeds.repeat(ranking.sizes).tolist(), ranking.device.tolist(), strict=True)
    return dict(zip(pairs, ranking.strength.tolist(), strict=True))


def by_definition(rows, kinds, timing, model, crowded, over_limit):
    """docs/match.md, with sets and dictionaries."""
    slots_at, undated, visitors, active = defaultdict(set), Counter(), defaultdict(set), defaultdict(set)
    for device, place, slot, count in rows:
        if slot:
            active[device].add(slot)
            slots_at[device, (place, PERIODS[timing](slot))].add(slot)
        elif timing == "any":
            undated[device, (place, 0)] += count
    profiles = defaultdict(dict)
    for device, token in [*slots_at, *undated]:
        profiles[device][token] = len(slots_at[device, token]) + undated[device, token]
        visitors[token].add(device)

    present = Counter(sighting[1:] for sighting in {row[:3] for row in rows if row[2]})

    def accompanied(device):
        return len({row[:3] for row in rows if row[0] == device and present[row[1:3]] > 1})

    def rhythm(device):
        sightings = {row[1:3] for row in rows if row[0] == device and row[2]}
        roots = [math.sqrt(sum(slot % 12 == at for _, slot in sightings)) for at in range(12)]
        centred = [root - sum(roots) / 12 for root in roots]
        return [value / math.sqrt(sum(v * v for v in centred) + 2) for value in centred]

    def gap(a, b):
        if not (active[a] and active[b]):
            return 0
        apart = max(min(active[a]) - max(active[b]), min(active[b]) - max(active[a]), 0)
        return apart / (apart + sum(max(active[one]) - min(active[one]) for one in (a, b)) + 84)

    def one(a, b, shared):
        e = {t: 1 / (len(visitors[t]) - 1) for t in profiles[a] | profiles[b] if len(visitors[t]) > 1}
        x, y = ({t: n for t, n in profiles[device].items() if t in e} for device in (a, b))
        all_x, all_y = (sum(profiles[device].values()) for device in (a, b))
        met = {t: len(slots_at[a, t] & slots_at[b, t]) for t in shared}
        unlike = a in kinds and b in kinds and kinds[a] != kinds[b]
        signs = [
            math.log(sum(e[t] for t in shared)),
            math.log(sum((1 + math.log(x[t])) * (1 + math.log(y[t])) * e[t] for t in shared)),
            math.log(sum(math.sqrt(x[t] * y[t] / sum(x.values()) / sum(y.values())) for t in shared)),
            -sum(math.log(1 + sum(math.log(p[t]) for t in p.keys() - shared)) for p in (x, y)),
            -sum(math.log(1 + 10 * sum(e[t] ** 2 for t in p.keys() - shared)) for p in (x, y)),
            -gap(a, b),
            sum(p * q for p, q in zip(rhythm(a), rhythm(b), strict=True)),
            math.sqrt(sum(met.values()) / math.sqrt(all_x * all_y)),
            unlike * sum(met.values()) / max(math.sqrt(accompanied(a) * accompanied(b)), 1),
            -math.log(1 + len(active[a] & active[b])) / (1 + sum(met.values())) ** 2,
            -abs(math.log(all_x / all_y)) * (not unlike),
        ]
        crowd = max(1 / (15 * sum(e[t] for t in shared)), 1)
        return 1 / (crowd + math.exp(-sum(w * s for w, s in zip(model, [*signs, 1], strict=True))))

    linkable = profiles.keys() - over_limit
    return {
        (a, b): pytest.approx(one(a, b, shared), abs=1e-9)
        for a in linkable
        for b in linkable - {a}
        if (shared := {t for t in profiles[a].keys() & profiles[b].keys() if t[0] not in crowded})
    }


def stays(device, place, slots):
    return [(device, place, DAY_ZERO + slot, 1) for slot in slots]


@pytest.fixture(scope="module")
def homes():
    network = Traffic(2_000, homes=HOMES, mix=BID_STREAM, days=14, seed=9, end_ms=1_790_000_000_000).network()
    kinds = dict(zip(network.device.tolist(), map(device_kind, network.devicetype.tolist()), strict=True))
    return network, graph_of(zip(*network.visits.columns, strict=True), kinds=kinds)


@pytest.mark.parametrize("timing", PERIODS)
@pytest.mark.parametrize("model", [(), (0.3, 0.2, 0.1, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1, 1.2, -1.0)])
def test_it_equals_its_definition(timing, model, monkeypatch):
    monkeypatch.setattr("scoring.network.PAIRS_AT_ONCE", 64)
    chance = random.Random(1)
    rows = [
        (
            device,
            place,
            0 if device % 7 == 0 or chance.random() < 0.1 else slot + device % 5 // 4 * 500,
            chance.randint(1, 3),
        )
        for device, place, slot, _ in town(40, days=7)
    ]
    kinds = {device: device % 4 for device in range(1, 41) if device % 4}
    graph = graph_of(rows, Limits(25, 16, 200), kinds)
    crowded, over_limit = set(graph.crowded.tolist()), set(graph.over_limit.tolist())
    assert crowded
    assert over_limit
    expected = by_definition(rows, kinds, timing, model or SHIPPED, crowded, over_limit)
    assert len(expected) > (15 if timing == "slot" else 50)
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
    assert found[1, 2] > found[1, 3] > EVEN_CHANCE > 0.1 > found[1, 10]


def test_being_apart_in_time_is_never_rewarded():
    rows = [(device, 1, DAY_ZERO + 12 * day, 1) for device, day in enumerate([0, 0, 5, 50, 500], 1)]
    found = strengths(graph_of(rows))
    assert found[1, 2] > found[1, 3] > found[1, 4] > found[1, 5]


def test_being_in_one_place_at_one_time_counts():
    rows = [*stays(1, 1, range(0, 40, 2)), *stays(2, 1, range(0, 40, 2)), *stays(3, 1, range(1, 40, 2))]
    found = strengths(graph_of(rows))
    assert found[1, 2] > found[1, 3]


def test_a_phone_is_likelier_to_go_with_a_computer_than_with_another_phone():
    rows = [row for device in (1, 2, 3) for row in stays(device, 1, range(3))]
    found = strengths(graph_of(rows, kinds={1: DeviceKind.PHONE, 2: DeviceKind.COMPUTER, 3: DeviceKind.PHONE}))
    assert found[1, 2] > found[1, 3] > EVEN_CHANCE


@pytest.mark.parametrize("slots", [([0], [0], [0]), ([DAY_ZERO], [DAY_ZERO + 5], [DAY_ZERO + 30])])
def test_a_small_home_is_linked_without_times_and_without_ever_meeting(slots):
    rows = [(device, 1, slot, 1) for device, seen in enumerate(slots, 1) for slot in seen]
    assert min(strengths(graph_of(rows)).values()) > EVEN_CHANCE


def test_more_requests_in_the_same_slots_change_nothing():
    rows = town(40)
    bursts = [(device, place, slot, 1 + (device * slot) % 90) for device, place, slot, _ in rows]
    assert strengths(graph_of(bursts)) == strengths(graph_of(rows))


@pytest.mark.parametrize("hours", [-8, 2, 10])
def test_the_time_zone_changes_nothing(hours):
    rows = town(40)
    moved = [(device, place, slot + hours // 2, count) for device, place, slot, count in rows]
    assert strengths(graph_of(moved)) == pytest.approx(strengths(graph_of(rows)), abs=1e-9)


@pytest.mark.parametrize("devices", [40, 300, 3_000])
@pytest.mark.parametrize("slots", [1, 100])
def test_no_device_behind_a_proxy_is_likely_a_housemate(devices, slots):
    rows = [row for device in range(1, devices + 1) for row in stays(device, 1, range(slots))]
    graph = graph_of(rows, kinds={device: 1 + device % 4 for device in range(1, devices + 1)})
    assert max(strengths(graph, graph.keys[:1]).values()) < EVEN_CHANCE


def test_links_of_an_even_chance_or_better_find_true_homes(homes):
    network, graph = homes
    ranking, _ = run_without_loop(neighbours(graph, graph.keys, Query("match", min_strength=EVEN_CHANCE)))
    home = network.home[ranking.seed]
    right = (home != NOBODY) & (home == network.home[network.device.searchsorted(ranking.device)])
    sizes = np.bincount(network.home[network.home != NOBODY])
    assert right.mean() >= 0.92
    assert right.sum() / (sizes * (sizes - 1)).sum() >= 0.85


@pytest.mark.parametrize("timing", ["any", "2h", "slot"])
@pytest.mark.parametrize("floor", [0.02, 0.5])
def test_a_floor_spares_reads_and_changes_no_strength(homes, timing, floor, monkeypatch):
    _, graph = homes
    seeds, asked, read = graph.keys[:40], [], graph.profiles
    monkeypatch.setattr(graph, "profiles", lambda devices, timing: asked.append(len(devices)) or read(devices, timing))
    every = strengths(graph, seeds, timing=timing)
    kept = strengths(graph, seeds, timing=timing, min_strength=floor)
    assert kept == {pair: strength for pair, strength in every.items() if strength >= floor}
    assert asked[3] < asked[1] * (0.4 if (timing, floor) == ("any", 0.5) else 1.001)


def test_weights_fitted_by_the_first_release_keep_their_meaning():
    graph, first = graph_of(town(30)), (0.809, 0.37, 1.245, 1.109, 0.089, 3.706, 0.795, 1.156)
    assert strengths(graph, model=first) == strengths(graph, model=(*first[:7], 0, 0, 0, 0, first[-1]))


def test_the_shipped_weights_fit_the_signs_and_none_is_negative():
    assert len(SHIPPED) == len(SIGNS) + 1
    assert min(SHIPPED[:-1]) >= 0


def test_extreme_weights_and_unknown_seeds_give_no_warnings():
    graph = graph_of(town(20))
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        assert set(strengths(graph, model=(1e6,) * 12).values()) <= {0, 1}
        assert strengths(graph, np.array([999], np.uint64)) == {}

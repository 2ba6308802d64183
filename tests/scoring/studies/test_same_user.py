import numpy as np
import pytest

from geosim.scoring.network import Query
from geosim.scoring.studies.labels import paired, split
from geosim.scoring.studies.same_user import intervals, judge
from geosim.streams.runtime.tasks import run_without_loop
from tests.naive import Network
from tests.networks import graph_of, keys, town


def outcome(counts, twins):
    """Device 1 and neighbours 2, 3, ... whose `freq_min` with it are the counts."""
    graph = graph_of([(device, 1, 0, count) for device, count in enumerate([99, *counts], 1)])
    return run_without_loop(judge(paired(graph, keys(*[1] * len(twins)), keys(*twins)), keys(1), Query("freq_min")))


@pytest.mark.parametrize(
    ("counts", "twins", "auc", "top1", "percentile"),
    [
        ([5, 4, 3, 2, 1], [2], 1, 1, 0.2),  # the paper's example: first of five is 20%
        ([5, 4, 3, 2, 1], [6], 0, 0, 1),
        ([5, 5, 3, 2, 1], [3], 3.5 / 4, 0.5, 0.3),
        ([1, 1, 1, 1], [3], 0.5, 0.25, 2.5 / 4),
        ([5, 4, 3, 2], [2, 4], 0.75, 1, 0.5),
        ([5, 4, 3], [2, 3, 4], 0.5, 1, 2 / 3),
    ],
)
def test_measures_by_hand(counts, twins, auc, top1, percentile):
    assert outcome(counts, twins).measures[:, 0].tolist() == pytest.approx([auc, top1, percentile])


def test_two_neighbours_are_connected_but_not_ranked():
    found = outcome([2, 1], [2])
    assert (found.connected.tolist(), found.ranked.tolist()) == ([True], [False])


@pytest.mark.parametrize("metric", ["count", "cosine_w"])
def test_auc_equals_a_count_of_contests_in_a_recomputed_network(metric, monkeypatch):
    monkeypatch.setattr("scoring.studies.memory.PAIRS_HELD", 500)
    labelled = split(graph_of(town(50)), "temporal", np.random.default_rng(0))
    rows = zip(*(column.tolist() for column in labelled.graph.visits.columns), strict=True)
    network = Network((str(device), *rest) for device, *rest in rows)
    found = run_without_loop(judge(labelled, labelled.egos, Query(metric)))
    assert 0 < found.connected.sum() < len(labelled.egos)
    for at, ego in enumerate(labelled.egos.tolist()):
        [twin] = set(labelled.device[labelled.person == labelled.person_of(keys(ego))].tolist()) - {ego}
        others = {other: round(value, 10) for other, value, _ in network.ranked(str(ego), metric)}
        assert (found.neighbours[at], found.connected[at]) == (len(others), str(twin) in others)
        if found.ranked[at]:
            own = others.pop(str(twin))
            assert found.measures[0, at] == pytest.approx(
                np.mean([(own > v) + (own == v) / 2 for v in others.values()])
            )


def test_an_interval_is_as_wide_as_the_standard_error_says():
    [(low, high)] = intervals(np.tile([0.0, 1.0], (1, 200)), np.random.default_rng(0))
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.006)

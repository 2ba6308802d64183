import numpy as np
import pytest

from geosim.scoring.guards import Limits
from geosim.scoring.studies.labels import paired, split
from geosim.scoring.studies.memory import rows_of
from tests.networks import DAY_ZERO, graph_of, keys, town


def chance():
    return np.random.default_rng(0)


def days(labelled, device):
    return (rows_of(labelled.graph.visits, keys(device)).slot // 12 - DAY_ZERO // 12).tolist()


@pytest.mark.parametrize(
    ("how", "first", "second"), [("temporal", [0, 1, 1, 2], [50, 90]), ("interleaved", [0, 2, 90], [1, 1, 50])]
)
def test_days_are_dealt_whole_and_a_device_of_one_day_is_no_ego(how, first, second):
    slots = [DAY_ZERO + at for at in (0, 12, 23, 24, 600, 1080)]
    labelled = split(graph_of([*((1, 5, slot, 1) for slot in slots), (2, 5, DAY_ZERO, 9)]), how, chance())
    [twin] = set(labelled.device.tolist()) - {1}
    assert (labelled.egos.tolist(), days(labelled, 1), days(labelled, twin)) == ([1], first, second)
    assert labelled.graph.devices == 3


@pytest.mark.parametrize(("how", "share"), [("random", 0.5), ("uneven", 0.3), ("temporal", 0.48)])
def test_a_split_loses_no_visit_and_has_one_ego_a_person(how, share):
    graph = graph_of(town(200))
    labelled = split(graph, how, chance())
    total = graph.visits.count.sum()
    assert labelled.graph.visits.count.sum() == total
    assert 1 - rows_of(labelled.graph.visits, graph.keys).count.sum() / total == pytest.approx(share, abs=0.03)
    assert sorted(labelled.person_of(labelled.egos)) == sorted(set(labelled.person))


def test_an_over_limit_device_does_not_slip_under_the_limit_by_halves():
    rows = [(1, place, DAY_ZERO + 12 * place, 1) for place in range(6)]
    labelled = split(graph_of(rows, Limits(device_locations=4)), "temporal", chance())
    assert (labelled.graph.over_limit.tolist(), len(labelled.egos)) == ([1], 0)


def test_pairs_chain_through_a_login_and_need_both_devices():
    graph = graph_of([(device, 1, 0, 1) for device in range(1, 8)])
    labelled = paired(graph, keys(100, 100, 2, 4, 6), keys(1, 2, 3, 5, 99))
    assert labelled.egos.tolist() == [1, 2, 3, 4, 5]
    assert labelled.twins(labelled.egos).tolist() == [2, 2, 2, 1, 1]

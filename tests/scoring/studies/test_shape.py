import numpy as np
import pytest

from geosim.scoring.studies import coordinates, shape
from geosim.scoring.visits import Visits
from geosim.streams.runtime.tasks import run_without_loop
from tests.naive import Network
from tests.networks import DAY_ZERO, graph_of


@pytest.mark.parametrize("wanted", [10, 1_000])
def test_no_ego_is_in_an_earlier_cohort_and_sampling_stops_only_when_it_must(wanted):
    places = np.random.default_rng(0).integers(250, size=(200, 2)).tolist()
    rows = [(device, place, 0, 1) for device, some in enumerate(places, 1) for place in some]
    network = Network((str(device), *rest) for device, *rest in rows)
    lists = {device: {int(other) for other, *_ in network.ranked(str(device))} for device in range(1, 201)}
    found, taken = run_without_loop(shape.cohorts(graph_of(rows), wanted, np.random.default_rng(0))), set()
    for ego, size in zip(found.egos.tolist(), found.neighbours.tolist(), strict=True):
        assert ego not in taken
        assert size == len(lists[ego]) > 0
        taken |= {ego, *lists[ego]}
    assert taken == set(found.members.tolist())
    assert len(found.egos) == wanted or taken == {device for device, others in lists.items() if others}


def test_statistics_are_of_the_cohorts_so_far():
    assert shape.settling(np.array([1, 3, 8]))[1:] == [(2, 2, 2, 1, 3), (3, 4, 3, pytest.approx(2.944, abs=1e-3), 8)]


def test_life_spans_ignore_undated_visits():
    rows = [(1, 1, DAY_ZERO + 30, 1), (1, 2, DAY_ZERO, 1), (1, 3, 0, 1), (2, 1, DAY_ZERO, 4), (3, 1, 0, 1)]
    assert shape.life_spans(graph_of(rows).visits).tolist() == [30, 0]


@pytest.mark.parametrize(
    ("lat", "lon", "quality"),
    [
        (40.7128, -74.0061, "plausible"),
        (-74.0061, 40.7128, "swapped"),
        (139.6917, 35.6895, "swapped"),
        (0, 0, "zero"),
        (12.3456, 12.3456, "equal"),
        (400.123, 10.1, "out_of_range"),
        (38, -97.25, "coarse"),
        (-np.inf, 3, "unreadable"),
    ],
)
def test_qualities_of_coordinates(lat, lon, quality):
    [found] = coordinates.qualities(np.array([lat], float), np.array([lon], float), np.array([False]))
    assert coordinates.QUALITIES[found] == quality


def test_a_cell_of_few_devices_is_not_shown_however_many_their_requests():
    lat, lon = np.array([40.7128] * 60 + [51.5072] * 50), np.array([-74.0061] * 60 + [-0.1276] * 50)
    device = np.array([*range(60), *[99] * 50], np.uint64)
    seen = Visits(coordinates.points(lat, lon), device, np.zeros(110, np.int32), np.ones(110, np.int64)).folded()
    step, cells = coordinates.cells(seen)
    assert (step, cells.tolist()) == (0.01, [[-74.005, 40.715, 60]])

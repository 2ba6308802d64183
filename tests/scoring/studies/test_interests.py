import numpy as np
import pytest

from geosim.scoring.network import Query
from geosim.scoring.studies.interests import (
    Publisher,
    lift_and_leverage,
    mean_ranks,
    sign_test,
    signed_rank_test,
    visit_rates,
)
from geosim.streams.runtime.tasks import run_without_loop
from tests.networks import graph_of, keys

# The baseline, then (rate, lift, leverage) for all, top 1 and top 10 neighbours, in percent as printed.
TABLES_17_AND_18 = {
    "Burstly, all exchanges": (3.04, (8.63, 2.84, 5.59), (47.22, 15.54, 44.18), (25.61, 8.43, 22.57)),
    "Burstly, its exchange": (8.85, (8.63, 0.97, -0.22), (47.22, 5.33, 38.37), (25.61, 2.89, 16.76)),
    "myYearbook.com, its exchange": (4.71, (25.77, 5.47, 21.06), (44.74, 9.5, 40.03), (35.16, 7.46, 30.45)),
    "itunes.apple.com, its exchange": (5.24, (25.77, 4.92, 20.53), (51.43, 9.81, 46.19), (29.49, 5.63, 24.25)),
    "Conversion Exchange, all exchanges": (5.53, (34.54, 6.24, 29.01), (64.71, 11.69, 59.17), (50.77, 9.18, 45.24)),
    "Pinger Phone, its exchange": (8.51, (71.81, 8.44, 63.3), (80.77, 9.49, 72.26), (70.14, 8.24, 61.63)),
    "Apalabrados, its exchange": (0.21, (77.42, 371.93, 77.21), (75, 360.31, 74.79), (79.32, 381.06, 79.11)),
}


@pytest.mark.parametrize("row", TABLES_17_AND_18)
def test_lift_and_leverage_are_the_papers_to_within_its_rounding(row):
    baseline, *columns = TABLES_17_AND_18[row]
    for rate, printed_lift, printed_leverage in columns:
        lift, leverage = lift_and_leverage(rate / 100, baseline / 100)
        assert lift == pytest.approx(printed_lift, abs=0.005 + lift * (0.005 / baseline + 0.005 / rate))
        assert leverage * 100 == pytest.approx(printed_leverage, abs=0.015)


def test_neighbours_are_pooled_and_ties_share_a_cut():
    # Ego 1 has visitor 2 as its strongest of four. Ego 6 has visitor 7 tied with eleven others.
    rows = [(1, 1, 0, 5), (2, 1, 0, 5), *((d, 1, 0, 1) for d in (3, 4, 5)), *((d, 2, 0, 1) for d in range(6, 19))]
    publishers = [Publisher(keys(1, 2, 6, 7), keys(1, 6)), Publisher(keys(1, 18), keys(1))]
    rates = run_without_loop(visit_rates(graph_of(rows), publishers, Query("freq_min")))
    assert rates[:, 0].tolist() == pytest.approx([2 / 16, (1 + 1 / 12) / 2, (1 + 10 / 12) / 14])
    assert rates[:, 1].tolist() == [0, 0, 0]


def test_only_visitors_with_a_neighbour_are_egos():
    graph = graph_of([(1, 1, 0, 1), (2, 1, 0, 1), (3, 2, 0, 1)])
    assert Publisher.sampled(graph, keys(1, 3), 200, np.random.default_rng(0)).egos.tolist() == [1]


def test_the_tests_give_their_exact_p_and_ignore_zeros():
    assert sign_test(np.array([1.0] * 9 + [-1, 0])) == (9, 1, pytest.approx(22 / 1024))
    assert signed_rank_test(np.array([-1.0, 2, 3, 4, 5, 6, 0])) == pytest.approx(4 / 64)
    assert (sign_test(np.zeros(3)).p, signed_rank_test(np.zeros(3))) == (1, 1)


def test_rank_aggregation_shares_tied_ranks():
    assert mean_ranks(np.array([[9.0, 1], [5, 1], [2, 7]])).tolist() == [1.75, 2.25, 2]
